import { describeError, PermanentError, sourceOf, type Reading } from '@remit/core'
import { currentPolicy, nextArrivals, noteUnreadable } from '@remit/core/store'
import type { RouterServices } from '../services.ts'
import { routeArrivals } from './route-arrivals.ts'

/** Has a Conversation's new Triggers read by their Source, and then routes them in order. */
export async function passGate(
  { store, sources, secrets, log }: RouterServices,
  conversation: string,
): Promise<void> {
  const [current, { arrivals, more }] = await Promise.all([
    currentPolicy(store),
    nextArrivals(store, conversation),
  ])
  if (arrivals.length === 0) return

  // Reading may ask the Source's API, so it is done before any lock is taken.
  const readings = new Map<number, Reading>()
  for (const { trigger, reading, isDue } of arrivals) {
    if (reading || !isDue) continue
    try {
      readings.set(
        trigger.seq,
        await sourceOf(sources, trigger.place).read(trigger, current.policy),
      )
    } catch (cause) {
      const error = secrets.mask(describeError(cause))
      log.warn({ trigger: trigger.id, error }, 'a Trigger could not be read; it will be retried')
      await noteUnreadable(store, trigger.seq, {
        error,
        permanent: cause instanceof PermanentError,
      })
    }
  }
  await store.transaction(async (tx) => {
    const routed = await routeArrivals(tx, current, conversation, readings)
    if (more && routed > 0) tx.due('gate', conversation)
  })
}
