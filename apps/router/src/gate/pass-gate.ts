import {
  describeError,
  isMessage,
  PermanentError,
  sourceOf,
  type Context,
  type Policy,
  type Reading,
  type Trigger,
} from '@remit/core'
import { currentPolicy, findDecided, nextArrivals, noteUnreadable } from '@remit/core/store'
import type { RouterServices } from '../services.ts'
import { routeArrivals } from './route-arrivals.ts'

/** Has a Conversation's new Triggers read by their Source, and then routes them in order. */
export async function passGate(services: RouterServices, conversation: string): Promise<void> {
  const { store, sources, secrets, log } = services
  const [current, { arrivals, more }] = await Promise.all([
    currentPolicy(store),
    nextArrivals(store, conversation),
  ])
  if (arrivals.length === 0) return

  // Reading may ask the Source's API, so it is done before any lock is taken.
  const readings = new Map<number, Reading>()
  const subjects = new Map<number, Context>()
  for (const { trigger, reading, isDue } of arrivals) {
    if (reading || !isDue) continue
    try {
      readings.set(
        trigger.seq,
        await sourceOf(sources, trigger.place).read(trigger, current.policy),
      )
      const subject = await readSubject(services, trigger, current.policy)
      if (subject) subjects.set(trigger.seq, subject)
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
    const routed = await routeArrivals(tx, current, conversation, readings, subjects)
    if (more && routed > 0) tx.due('gate', conversation)
  })
}

/** If this fails the action is refused, since its sender waits and can repeat it. */
async function readSubject(
  { store, sources, secrets, log }: RouterServices,
  { body }: Trigger,
  policy: Policy,
): Promise<Context | null> {
  if (!('decision' in body) || !['start', 'adopt'].includes(body.command)) return null
  const { trigger } = (await findDecided(store, body.decision)) ?? {}
  if (!trigger || !isMessage(trigger)) return null
  return sourceOf(sources, trigger.place)
    .context(trigger, policy)
    .catch((cause: unknown) => {
      const error = secrets.mask(describeError(cause))
      log.warn({ trigger: trigger.id, error }, "a Trigger's Thread could not be read")
      return null
    })
}
