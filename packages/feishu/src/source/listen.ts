import { setTimeout } from 'node:timers/promises'
import { describeError, type Listener, type Trigger } from '@remit/core'
import { z } from 'zod'
import type { Feishu } from '../api/feishu.ts'
import { addressOf } from '../messages/place.ts'
import { EVENT_READERS } from '../messages/triggers.ts'
import { openCatchUp, OVERLAP_MS, type CatchUp } from './catch-up.ts'

const CONNECTION_CHECK_MS = 100
const TOKEN_CHECK_MS = 500
const SAVE_INTERVAL_MS = 10_000
/** An event must be acknowledged within 3 s. After this wait, it is stored without earlier messages. */
const HISTORY_TIMEOUT_MS = 2000

const inChat = z.object({ message: z.object({ chat_id: z.string() }) })

export type Events = ReturnType<typeof makeEvents>

/** Turns events into Triggers, whether they come by webhook or over the long connection. */
export function makeEvents(feishu: Feishu) {
  /** By chat, the last message that is being read. */
  const queues = new Map<string, Promise<unknown>>()

  async function parse(type: string, event: unknown) {
    const reader = Object.hasOwn(EVENT_READERS, type) ? EVENT_READERS[type] : undefined
    if (!reader) return { triggers: [], ack: {} }
    const { trigger, ack } = await reader(feishu, event)
    if (trigger.body.kind !== 'message') return { triggers: [trigger], ack }
    const { chatId, directWith } = addressOf(trigger.place)
    if (directWith) events.newDirectChats.add(chatId)
    const missed = await Promise.race([
      events.findMissed?.(trigger).catch(() => []),
      setTimeout(HISTORY_TIMEOUT_MS, [], { ref: false }),
    ])
    return { triggers: [...(missed ?? []), trigger], ack }
  }

  const events = {
    /** Not yet saved by the listener. Feishu has no API that lists a bot's direct chats. */
    newDirectChats: new Set<string>(),
    /** Set while this router is the listener. It finds the missed messages before a new one. */
    findMissed: null as ((message: Trigger) => Promise<Trigger[]>) | null,

    /** The messages of one chat resolve in the order of arrival. Clicks and recalls do not wait. */
    async read(type: string, event: unknown) {
      const parsing = parse(type, event)
      const chatId = inChat.safeParse(event).data?.message.chat_id
      if (chatId === undefined) return parsing
      const turn = Promise.allSettled([queues.get(chatId), parsing]).then(() => {
        if (queues.get(chatId) === turn) queues.delete(chatId)
      })
      queues.set(chatId, turn)
      await turn
      return parsing
    },
  }
  return events
}

/** Holds the long connection, unless events come by webhook, and fetches missed messages. */
export async function listen(
  feishu: Feishu,
  events: Events,
  listener: Listener,
  signal: AbortSignal,
): Promise<void> {
  const catchUp = await openCatchUp(feishu, listener, events.newDirectChats)
  using watcher = watchMissedEvents(feishu, events, listener, catchUp)
  if (feishu.settings.webhook) return await watcher.run(signal)

  const handlerFor = (type: string) => async (event: unknown) => {
    const { triggers, ack } = await events.read(type, event)
    await listener.store(triggers)
    return ack
  }
  const handlers = Object.keys(EVENT_READERS).map((type) => [type, handlerFor(type)] as const)
  let problem = 'The long connection to Feishu was lost.'
  using connection = await feishu.sdk.connect(Object.fromEntries(handlers), ({ message }) => {
    problem = `Feishu could not be connected to (${message}). Check REMIT_FEISHU_APP_ID, REMIT_FEISHU_APP_SECRET and REMIT_FEISHU_DOMAIN.`
  })
  const waitWhile = async (state: string) => {
    while (connection.state() === state) await setTimeout(CONNECTION_CHECK_MS, null, { signal })
  }

  await waitWhile('connecting')
  if (connection.state() !== 'connected') throw new Error(problem)
  const lost = new AbortController()
  try {
    await Promise.race([
      waitWhile('connected'),
      watcher.run(AbortSignal.any([signal, lost.signal])),
    ])
  } finally {
    lost.abort()
  }
  throw new Error(problem)
}

/**
 * Catches up at the start, and whenever a router may have missed events.
 * Until it has caught up, the history before each new message is read first.
 */
function watchMissedEvents(feishu: Feishu, events: Events, listener: Listener, catchUp: CatchUp) {
  let caughtUpToken: string | undefined
  /** Until then, Feishu may still send events to the connection of a router that froze or died. */
  let overlapEndsAtMs =
    feishu.settings.webhook || catchUp.isFirstTime ? null : Date.now() + OVERLAP_MS

  events.findMissed = async (trigger) => {
    const mayHaveMissed =
      overlapEndsAtMs !== null || caughtUpToken !== (await listener.missedEventsToken())
    return mayHaveMissed && catchUp.hasCallsLeft() ? catchUp.missedBefore(trigger) : []
  }

  /** True if nothing is missing now. The first time, it ignores the budget of calls. */
  async function catchUpAfter(token: string, signal: AbortSignal): Promise<boolean> {
    const isOverlapOver = overlapEndsAtMs !== null && Date.now() >= overlapEndsAtMs
    if (token === caughtUpToken && !isOverlapOver) return true
    const isFirst = caughtUpToken === undefined
    if (!isFirst && !catchUp.hasCallsLeft()) return false
    if (isFirst) await catchUp.loadNames()
    if (!isFirst || !catchUp.isFirstTime) await catchUp.storeMissed(signal)
    caughtUpToken = token
    if (isOverlapOver) overlapEndsAtMs = null
    return true
  }

  async function run(signal: AbortSignal): Promise<never> {
    for (let failures = 0, savedAtMs = 0; ;) {
      const nowMs = Date.now()
      // While the database is down, nothing is fetched, since it could not be stored.
      const token = await listener.missedEventsToken().catch(() => null)
      try {
        const isCaughtUp = token !== null && (await catchUpAfter(token, signal))
        signal.throwIfAborted()
        if (token !== null && (failures > 0 || nowMs - savedAtMs >= SAVE_INTERVAL_MS)) {
          await catchUp.save(isCaughtUp ? nowMs : undefined)
          await listener.report(null)
          savedAtMs = nowMs
          failures = 0
        }
        await setTimeout(TOKEN_CHECK_MS, null, { signal })
      } catch (error) {
        signal.throwIfAborted()
        failures += 1
        await listener
          .report(`Missed messages could not be fetched. ${describeError(error)}`)
          .catch(() => {})
        await setTimeout(1000 * 2 ** Math.min(failures, 9), null, { signal })
      }
    }
  }

  return { run, [Symbol.dispose]: () => void (events.findMissed = null) }
}
