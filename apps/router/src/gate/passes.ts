// Gives each Conversation its turn at the gate. Those that come together share their queries.
import {
  ARRIVALS_PER_PASS,
  arrivalsToRead,
  currentPolicy,
  lockFreeConversations,
} from '@remit/store'
import DataLoader from 'dataloader'
import pLimit from 'p-limit'
import pTimeout from 'p-timeout'
import type { RouterServices } from '../services.ts'
import { readArrivals } from './reading.ts'
import { lockAndRoute, routeArrivals, type Pass } from './routing.ts'

export const PASSES_AT_ONCE = 64
/** Each takes a connection to the database, and must leave some for storing new Triggers. */
const ALONE_AT_ONCE = 8
const GRACE_MS = 3000

export interface Gate {
  /** Takes a Conversation's arrivals through the gate. A call during its pass waits for the next. */
  pass(conversation: string): Promise<void>
  /** Starts no more passes, and waits a while for those under way. */
  close(): Promise<void>
}

export function makeGate(services: RouterServices): Gate {
  const { store } = services

  const waiting = new DataLoader(
    async (conversations: readonly string[]) => {
      const [current, found] = await Promise.all([
        currentPolicy(store),
        arrivalsToRead(store, [...conversations]),
      ])
      return conversations.map((name) => ({ current, arrivals: found.get(name) ?? [] }))
    },
    { cache: false },
  )

  /** False for a pass that must go alone, because its Conversation is locked or any of them failed. */
  const together = new DataLoader(
    async (passes: readonly Pass[]) => {
      const conversations = passes.map(({ conversation }) => conversation)
      const routing = store.transaction(async (tx) => {
        const free = await lockFreeConversations(tx, conversations)
        await routeArrivals(
          tx,
          passes.filter(({ conversation }) => free.has(conversation)),
        )
        return free
      })
      const routed = await routing.catch(() => new Set())
      return conversations.map((name) => routed.has(name))
    },
    { cache: false },
  )

  const alone = pLimit(ALONE_AT_ONCE)

  async function run(conversation: string) {
    const { current, arrivals } = await waiting.load(conversation)
    const read = arrivals.length > 0 && (await readArrivals(services, current.policy, arrivals))
    if (!read) return
    const hasMore = arrivals.length === ARRIVALS_PER_PASS
    const pass = { conversation, current, readings: read.readings, hasMore }
    // Anything else locks Tickets, and so could keep the others waiting.
    if (read.isAllChatter && (await together.load(pass))) return
    await alone(() => store.transaction((tx) => lockAndRoute(tx, pass)))
  }

  return oneAtATime(run)
}

/** For each Conversation, one pass is under way and at most one more waits. */
function oneAtATime(run: (conversation: string) => Promise<void>): Gate {
  const limit = pLimit(PASSES_AT_ONCE)
  const latest = new Map<string, { hasStarted: boolean; done: Promise<void> }>()
  let isClosed = false

  return {
    pass(conversation) {
      const earlier = latest.get(conversation)
      if (earlier && !earlier.hasStarted) return earlier.done
      async function start() {
        next.hasStarted = true
        if (!isClosed) await run(conversation)
      }
      const done = Promise.allSettled([earlier?.done])
        .then(() => limit(start))
        .finally(() => latest.get(conversation) === next && latest.delete(conversation))
      const next = { hasStarted: false, done }
      latest.set(conversation, next)
      return done
    },
    async close() {
      isClosed = true
      const running = Promise.allSettled(latest.values().map(({ done }) => done))
      await pTimeout(running, { milliseconds: GRACE_MS, message: false })
    },
  }
}
