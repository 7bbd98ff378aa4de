// Takes in a Source's events, by webhook or from its listener, and stores them in order.
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { describeError, type Listener, type Source, type Trigger } from '@remit/core'
import {
  currentPolicy,
  followedPlaces,
  isOutage,
  loadSourceState,
  reportHealth,
  saveSourceState,
  storeTriggers,
  takeClaim,
} from '@remit/store'
import type { FastifyPluginAsync } from 'fastify'
import pTimeout from 'p-timeout'
import type { Gate } from '../gate/passes.ts'
import type { RouterServices } from '../services.ts'
import { gatherJobs } from './gather-jobs.ts'

/** Several times the largest real event, and small enough to hash before the sender is known. */
const MAX_BODY_BYTES = 2 * 1024 * 1024

/** One for all: making an Error for each delivery is slow. */
const NO_ANSWER = new Error('The database did not answer in time.')

/** Shorter than senders' own time-outs, so that they get the 503. */
const STORE_DEADLINE = { milliseconds: 2500, message: NO_ANSWER }

export const webhookRoutes =
  ({ sources, log }: RouterServices, intake: Intake): FastifyPluginAsync =>
  async (routes) => {
    // A signature covers the bytes as they were sent.
    routes.removeAllContentTypeParsers()
    routes.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) =>
      done(null, body),
    )

    for (const source of sources) {
      const receive = source.receive?.bind(source)
      if (!receive) continue
      routes.post<{ Body: Buffer | undefined }>(
        `/${source.name}`,
        { bodyLimit: MAX_BODY_BYTES },
        async ({ headers, body = Buffer.alloc(0) }, reply) => {
          const { triggers, ...answer } = await receive({ headers, body })
          try {
            if (triggers.length > 0) await pTimeout(intake.store(source, triggers), STORE_DEADLINE)
          } catch (error) {
            log.error({ error: describeError(error) }, 'could not store a delivery')
            return reply.code(503).send({ message: 'The database is unavailable. Send it again.' })
          }
          return reply.code(answer.status).send(answer.body)
        },
      )
    }
  }

const RESTART_DELAY_MS = 5000
const STANDBY_MS = 1000
/** Short, because no events are fetched while a dead router holds the claim. Overlap is harmless. */
const CLAIM_SECONDS = 6

/**
 * Lets a Source fetch its own events until the signal aborts, and restarts it when it fails. Only
 * one router listens at a time.
 */
export async function keepListening(
  services: RouterServices,
  intake: Intake,
  source: Source,
  signal: AbortSignal,
): Promise<void> {
  const { store, secrets, log } = services
  const { name } = source
  let logged: string | null = null

  const report: Listener['report'] = (unmasked) => {
    const problem = unmasked && secrets.mask(unmasked)
    if (problem && problem !== logged) log.warn({ source: name, problem }, 'a Source is failing')
    if (!problem && logged) log.info({ source: name }, 'a Source works again')
    logged = problem
    return reportHealth(store, name, problem)
  }

  async function listenIfFree() {
    await using claim = await takeClaim(store, `listen:${name}`, CLAIM_SECONDS)
    if (!claim) return
    const ended = AbortSignal.any([signal, claim.signal])
    const listener: Listener = {
      store: (triggers) => intake.store(source, triggers),
      missedEventsToken: () => intake.missedEventsToken(source),
      policy: async () => (await currentPolicy(store)).policy,
      followed: () => followedPlaces(store, name),
      loadState: (key) => loadSourceState(store, name, key),
      saveState: (key, value) => saveSourceState(store, name, key, value),
      report,
    }
    await source.listen?.(listener, ended).catch((error: unknown) => {
      if (!ended.aborted) throw error
    })
  }

  if (!source.listen) return
  while (!signal.aborted) {
    const delayMs = await listenIfFree().then(
      () => STANDBY_MS,
      async (cause: unknown) => {
        const error = describeError(cause)
        log.warn({ source: name, error }, 'a Source stopped listening; it will be restarted')
        await Promise.allSettled([report(error)])
        return RESTART_DELAY_MS
      },
    )
    await Promise.allSettled([sleep(delayMs, null, { signal })])
  }
}

const TICK_MS = 250
/** If the router is frozen for this long, webhook senders have timed out. */
const FROZEN_MS = 3000
/** A dead connection must not block every later commit. */
const COMMIT_DEADLINE = { milliseconds: 15_000, message: NO_ANSWER }
const MISSED_EVENTS_KEY = 'gap'

interface Intake {
  /** Resolves once the Triggers are committed, after all that were given earlier. */
  store(source: Source, triggers: Trigger[]): Promise<void>
  /** Changes whenever this router or another may have missed one of the Source's events. */
  missedEventsToken(source: Source): Promise<string>
}

/**
 * Stores a router's events in order. It writes a new token whenever it may have missed some: before
 * it started, while it was frozen, or when a commit failed. The token is in the database, because
 * another router may be the one that fetches them.
 */
export function startIntake(
  { store, sources }: RouterServices,
  gate: Gate,
  signal: AbortSignal,
): Intake {
  // The queue would take longer than the pass itself. It gets only those that have failed.
  const enqueue = gatherJobs((jobs) => {
    const byKey = new Map(jobs.map((job) => [job.key, job]))
    for (const [key, job] of byKey) gate.pass(key).catch(() => store.enqueue([job]))
  })
  const commit = groupCommit((triggers) => {
    const storing = storeTriggers({ db: store.db, enqueue }, triggers)
    return pTimeout(storing, COMMIT_DEADLINE)
  }, signal)
  const listening = sources.filter((source) => source.listen !== undefined)
  const unrecorded = new Set(listening)
  let tickedAtMs = Date.now()
  let recording: Promise<void> | undefined

  async function writeTokens() {
    for (const source of unrecorded) {
      unrecorded.delete(source)
      await saveSourceState(store, source.name, MISSED_EVENTS_KEY, randomUUID()).catch(
        (error: unknown) => {
          unrecorded.add(source)
          throw error
        },
      )
    }
  }

  function recordMissedEvents() {
    // This uses the wall clock, because the monotonic one stops while the machine sleeps.
    if (Date.now() - tickedAtMs > FROZEN_MS) for (const source of listening) unrecorded.add(source)
    tickedAtMs = Date.now()
    return (recording ??= writeTokens().finally(() => (recording = undefined)))
  }

  const ticking = setInterval(() => void recordMissedEvents().catch(() => {}), TICK_MS).unref()
  signal.addEventListener('abort', () => clearInterval(ticking))

  return {
    store: (source, triggers) =>
      commit(triggers).catch((error: unknown) => {
        unrecorded.add(source)
        throw error
      }),
    async missedEventsToken(source) {
      await recordMissedEvents()
      return JSON.stringify((await loadSourceState(store, source.name, MISSED_EVENTS_KEY)) ?? null)
    },
  }
}

const MAX_GROUP_SIZE = 500
const MAX_UNWRITTEN = 2000
const RETRY_MS = 250

type Commit = (triggers: Trigger[]) => Promise<void>

/**
 * Runs one commit at a time, so that callers keep their order. Callers that arrive during a commit
 * share the next one. A failed write rejects for its caller, and is retried ahead of later ones.
 */
export function groupCommit(commit: Commit, signal: AbortSignal): Commit {
  const groups: { triggers: Trigger[]; done: PromiseWithResolvers<void> }[] = []
  let unwritten: Trigger[] = []
  let isDraining = false
  let retrying: NodeJS.Timeout | undefined

  async function write(triggers: Trigger[]) {
    const batch = [...unwritten, ...triggers]
    try {
      await commit(batch).catch((error: unknown) => {
        // The database may be refusing one of the earlier Triggers, so try without them.
        if (isOutage(error) || unwritten.length === 0 || triggers.length === 0) throw error
        return commit(triggers)
      })
      unwritten = []
    } catch (error) {
      unwritten = withoutRepeats(batch).slice(0, MAX_UNWRITTEN)
      throw error
    }
  }

  async function drain() {
    isDraining = true
    clearTimeout(retrying)
    for (let group = groups.shift(); group; group = groups.shift()) {
      await write(group.triggers).then(group.done.resolve, group.done.reject)
    }
    isDraining = false
    if (unwritten.length > 0 && !signal.aborted) {
      retrying = setTimeout(() => void join([]).catch(() => {}), RETRY_MS).unref()
    }
  }

  function join(triggers: Trigger[]) {
    let group = groups.at(-1)
    if (!group || group.triggers.length >= MAX_GROUP_SIZE) {
      group = { triggers: [], done: Promise.withResolvers() }
      groups.push(group)
    }
    group.triggers.push(...triggers)
    if (!isDraining) void drain()
    return group.done.promise
  }
  return join
}

const withoutRepeats = (triggers: Trigger[]) =>
  [...Map.groupBy(triggers, ({ id }) => id).values()].flatMap((versions) => versions.slice(0, 1))
