import { setTimeout } from 'node:timers/promises'
import { describeError, type Listener, type Source } from '@remit/core'
import { currentPolicy, recall, remember, reportHealth, storeTriggers } from '@remit/core/store'
import type { RouterServices } from '../services.ts'

const RESTART_DELAY_MS = 5000

/** Lets a Source fetch its own events until the signal aborts, and restarts it when it fails. */
export async function keepListening(
  { store, secrets, log }: RouterServices,
  source: Source,
  signal: AbortSignal,
): Promise<void> {
  const { name } = source
  const listener: Listener = {
    store: (triggers) => storeTriggers(store, triggers),
    policy: async () => (await currentPolicy(store)).policy,
    recall: (key) => recall(store, name, key),
    remember: (key, value) => remember(store, name, key, value),
    report: (problem) => reportHealth(store, name, problem && secrets.mask(problem)),
  }
  while (!signal.aborted) {
    try {
      return await source.listen?.(listener, signal)
    } catch (cause) {
      if (signal.aborted) return
      const error = describeError(cause)
      log.warn({ source: name, error }, 'a Source stopped listening; it will be restarted')
      await Promise.allSettled([
        listener.report(error),
        setTimeout(RESTART_DELAY_MS, null, { signal }),
      ])
    }
  }
}
