import { setTimeout as sleep } from 'node:timers/promises'
import { describeError } from '@remit/core'
import {
  cleanUp,
  cleanUpHourly,
  retryAccounts,
  sweep,
  takeClaim,
  type Claim,
  type JobKind,
} from '@remit/store'
import Fastify, { type FastifyInstance } from 'fastify'
import pLimit from 'p-limit'
import { apiRoutes, healthRoutes, servePanel } from './api/server.ts'
import { makeGate, PASSES_AT_ONCE } from './gate/passes.ts'
import { keepListening, startIntake, webhookRoutes } from './intake/intake.ts'
import { judgeCandidates } from './judge/candidates.ts'
import { judgeRequests } from './judge/requests.ts'
import { postDigests } from './outbox/digest.ts'
import { sendNotices } from './outbox/outbox.ts'
import type { RouterServices } from './services.ts'

interface RouterSettings {
  host: string
  port: number
  /** If true, no Source polls, connects or runs a schedule. */
  withoutListeners?: boolean
  /** Where the built panel is. */
  panelDir: string
  ownerToken: string
  /** The URL that teammates use, if it differs from the listening address. */
  publicUrl?: string
}

const SWEEP_INTERVAL_MS = 2000
const DRAIN_MS = 3000
/** A sweep makes many batches of candidates due at once. Started together, they would delay requests. */
const BATCH_GAP_MS = 40

export async function startRouter(
  services: RouterServices,
  { host, port, withoutListeners, panelDir, ownerToken, publicUrl }: RouterSettings,
) {
  const { store, log } = services
  const server = Fastify({ requestTimeout: 30_000 })
  const stopping = new AbortController()
  const panelUrl = (): string => publicUrl ?? url
  const gate = makeGate(services)
  const intake = startIntake(services, gate, stopping.signal)
  await server.register(healthRoutes(store))
  await server.register(webhookRoutes(services, intake), { prefix: '/webhooks' })
  await server.register(apiRoutes({ ...services, ownerToken, panelUrl, stopping: stopping.signal }))
  await server.register(servePanel(panelDir))
  const url = await server.listen({ host, port })
  // A restart may have brought a new key.
  await retryAccounts(store)

  /** Takes a claim first: after a flush or a stall, the queue may hand out a job that is still running. */
  const consumeExclusively = (
    kind: JobKind,
    concurrency: number,
    handle: (key: string, claim: Claim) => Promise<void>,
  ) =>
    store.queue.consume(kind, concurrency, async (key) => {
      await using claim = await takeClaim(store, `${kind}:${key}`)
      if (claim) await handle(key, claim)
    })

  const inLine = pLimit(1)
  const consumers = [
    gate,
    store.queue.consume('gate', PASSES_AT_ONCE, (conversation) => gate.pass(conversation)),
    consumeExclusively('eval', 64, (conversation) => judgeRequests(services, conversation)),
    consumeExclusively('candidates', 32, async (conversation) => {
      await inLine(() => sleep(BATCH_GAP_MS))
      await judgeCandidates(services, conversation)
    }),
    consumeExclusively('outbox', 16, (thread, claim) =>
      sendNotices(services, thread, panelUrl(), claim),
    ),
  ]

  const listening = (withoutListeners ? [] : services.sources).map((source) =>
    keepListening(services, intake, source, stopping.signal),
  )

  const cleaning = cleanUpHourly(() => cleanUp(store, stopping.signal), log, stopping.signal)

  // The sweep replaces jobs that the queue lost, so it runs on a timer and not in the queue.
  let sweeping: Promise<void> | undefined
  const sweepOnce = () => {
    sweeping ??= sweep(store)
      .then(() => postDigests(services))
      .catch((error: unknown) => log.warn({ error: describeError(error) }, 'sweep failed'))
      .finally(() => (sweeping = undefined))
  }
  const timer = setInterval(sweepOnce, SWEEP_INTERVAL_MS)
  sweepOnce()

  return {
    /** Where it can be reached from this machine. */
    url,
    async stop() {
      clearInterval(timer)
      stopping.abort()
      await drain(server)
      await Promise.all([
        sweeping,
        cleaning,
        ...listening,
        ...consumers.map((consumer) => consumer.close()),
      ])
    },
  }
}

/** Lets running requests finish, and closes their keep-alive connections afterwards. */
async function drain(fastify: FastifyInstance): Promise<void> {
  const closeIdle = setInterval(() => fastify.server.closeIdleConnections(), 20)
  const closeAll = setTimeout(() => fastify.server.closeAllConnections(), DRAIN_MS)
  await fastify.close()
  clearInterval(closeIdle)
  clearTimeout(closeAll)
}
