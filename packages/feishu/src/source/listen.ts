import { setTimeout } from 'node:timers/promises'
import { describeError, type Listener } from '@remit/core'
import { EVENT_READERS } from '../triggers/read-event.ts'
import { catchUp, markHeard } from './catch-up.ts'
import type { Feishu } from './feishu.ts'

const WATCH_INTERVAL_MS = 100
const MARK_INTERVAL_MS = 10_000

/** Holds the long connection, unless events come by webhook, and fetches what was missed before. */
export async function listen(
  feishu: Feishu,
  listener: Listener,
  signal: AbortSignal,
): Promise<void> {
  if (feishu.settings.webhook) return keepUp(feishu, listener, signal)

  const handlers = Object.entries(EVENT_READERS).map(
    ([type, read]) =>
      [
        type,
        async (event: unknown) => {
          const { trigger, answer } = await read(feishu, event)
          await listener.store([trigger])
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
    await Promise.race([
      stay('connected'),
      keepUp(feishu, listener, AbortSignal.any([signal, lost.signal])),
    ])
  } finally {
    lost.abort()
  }
  throw new Error(problem)
}

/** Catches up until that has worked, and from then on records that nothing is being missed. */
async function keepUp(feishu: Feishu, listener: Listener, signal: AbortSignal): Promise<never> {
  for (let isCaughtUp = false, failures = 0; ;) {
    try {
      if (!isCaughtUp) await catchUp(feishu, listener, signal)
      isCaughtUp = true
      failures = 0
      signal.throwIfAborted()
      await markHeard(feishu, listener)
      await listener.report(null)
    } catch (error) {
      signal.throwIfAborted()
      failures += 1
      await listener
        .report(`Missed messages could not be fetched. ${describeError(error)}`)
        .catch(() => {})
    }
    await setTimeout(MARK_INTERVAL_MS * 2 ** Math.min(failures, 6), null, { signal })
  }
}
