import { setTimeout } from 'node:timers/promises'
import { describeError, type Listener } from '@remit/core'
import { EVENT_READERS } from '../triggers/read-event.ts'
import { openCatchUp, OVERLAP_MS, type CatchUp } from './catch-up.ts'
import type { Feishu } from './feishu.ts'
import { readInOrder } from './receive.ts'

const WATCH_INTERVAL_MS = 100
const GAP_INTERVAL_MS = 500
const SAVE_INTERVAL_MS = 10_000

/** Holds the long connection, unless events come by webhook, and fetches whatever is missed. */
export async function listen(
  feishu: Feishu,
  listener: Listener,
  signal: AbortSignal,
): Promise<void> {
  using keeper = keepUp(feishu, listener, await openCatchUp(feishu, listener))
  if (feishu.settings.webhook) return keeper.run(signal)

  const handlers = Object.entries(EVENT_READERS).map(
    ([type, read]) =>
      [
        type,
        async (event: unknown) => {
          const { triggers, answer } = await readInOrder(feishu, read, event)
          await listener.store(triggers)
          return answer
        },
      ] as const,
  )
  let problem = 'The long connection to Feishu was lost.'
  using connection = await feishu.sdk.connect(Object.fromEntries(handlers), ({ message }) => {
    problem = `Feishu could not be connected to (${message}). Check REMIT_FEISHU_APP_ID, REMIT_FEISHU_APP_SECRET and REMIT_FEISHU_DOMAIN.`
  })
  const stay = async (state: string) => {
    while (connection.state() === state) await setTimeout(WATCH_INTERVAL_MS, null, { signal })
  }

  await stay('connecting')
  if (connection.state() !== 'connected') throw new Error(problem)
  const lost = new AbortController()
  try {
    await Promise.race([stay('connected'), keeper.run(AbortSignal.any([signal, lost.signal]))])
  } finally {
    lost.abort()
  }
  throw new Error(problem)
}

/** Catches up at first and after each gap. Until it has, a new message looks for earlier ones. */
function keepUp(feishu: Feishu, listener: Listener, catchUp: CatchUp) {
  /** The last gap that has been made good. */
  let closedGap: string | undefined
  /** Until then Feishu may give events to the connection of a router that froze or died. */
  let overlapEndsAtMs =
    feishu.settings.webhook || catchUp.isFirstTime ? null : Date.now() + OVERLAP_MS

  feishu.missedBefore = async (trigger) => {
    const isInDoubt = overlapEndsAtMs !== null || closedGap !== (await listener.lastGap())
    return isInDoubt && catchUp.hasCallsLeft() ? catchUp.earlierThan(trigger) : []
  }

  /** Whether nothing is missing now. The first catching up is made whatever it costs. */
  async function closeGap(gap: string, signal: AbortSignal): Promise<boolean> {
    const isOverlapOver = overlapEndsAtMs !== null && Date.now() >= overlapEndsAtMs
    if (gap === closedGap && !isOverlapOver) return true
    const isFirst = closedGap === undefined
    if (!isFirst && !catchUp.hasCallsLeft()) return false
    if (isFirst) await catchUp.learnNames()
    if (!isFirst || !catchUp.isFirstTime) await catchUp.storeAll(signal)
    closedGap = gap
    if (isOverlapOver) overlapEndsAtMs = null
    return true
  }

  async function run(signal: AbortSignal): Promise<never> {
    for (let failures = 0, savedAtMs = 0; ;) {
      const nowMs = Date.now()
      // While the database is away, nothing that is fetched could be stored.
      const gap = await listener.lastGap().catch(() => null)
      try {
        const isSound = gap !== null && (await closeGap(gap, signal))
        signal.throwIfAborted()
        if (gap !== null && (failures > 0 || nowMs - savedAtMs >= SAVE_INTERVAL_MS)) {
          await catchUp.save(isSound ? nowMs : undefined)
          await listener.report(null)
          savedAtMs = nowMs
          failures = 0
        }
        await setTimeout(GAP_INTERVAL_MS, null, { signal })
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

  return { run, [Symbol.dispose]: () => void (feishu.missedBefore = null) }
}
