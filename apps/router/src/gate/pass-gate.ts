import { describeError, sourceOf, type Reading } from '@remit/core'
import { currentPolicy, nextArrivals, noteUnreadable } from '@remit/core/store'
import type { RouterServices } from '../services.ts'
import { routeArrivals } from './route-arrivals.ts'

/** Has a Conversation's new Triggers read by their Source, and then routes them in order. */
export async function passGate(
  { store, sources, secrets }: RouterServices,
  conversation: string,
): Promise<void> {
  const [current, { arrivals, more }] = await Promise.all([
    currentPolicy(store),
    nextArrivals(store, conversation),
  ])
  if (arrivals.length === 0) return

  // Reading may ask the Source's API, so it is done before any lock is taken.
  const readings = new Map<number, Reading>()
  try {
    for (const { trigger, reading } of arrivals) {
      if (reading) continue
      const read = sourceOf(sources, trigger.place).read(trigger, current.policy)
      readings.set(
        trigger.seq,
        await read.catch(async (error: unknown) => {
          await noteUnreadable(store, trigger.seq, secrets.mask(describeError(error)))
          throw error
        }),
      )
    }
  } finally {
    await store.transaction(async (tx) => {
      await routeArrivals(tx, current, conversation, readings)
      if (more) tx.due('gate', conversation)
    })
  }
}
