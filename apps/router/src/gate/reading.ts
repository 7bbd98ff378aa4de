// Reads new Triggers for the gate. That may call a Source's API, so no lock is held meanwhile.
import {
  describeError,
  gate,
  isMessage,
  PermanentError,
  sourceOf,
  type Policy,
  type Routing,
  type Source,
  type Trigger,
} from '@remit/core'
import {
  findDecided,
  loadSourceState,
  markUnreadable,
  reorderArrivals,
  storedIds,
  type Store,
  type UnreadArrival,
} from '@remit/store'
import pTimeout from 'p-timeout'
import type { RouterServices } from '../services.ts'
import type { TriggerWithReading } from '../tickets/replies.ts'
import type { GateInput } from './checks.ts'
import { isChatter, isInstruction, isStop, type Readings } from './routing.ts'

const STOP_WAIT_MS = 2000

/** Null if the arrivals have been put in another order, and so need another pass. */
export async function readArrivals(
  services: RouterServices,
  policy: Policy,
  arrivals: UnreadArrival[],
): Promise<{ readings: Readings; isAllChatter: boolean } | null> {
  const { store, sources, secrets, log } = services
  const readings: Readings = new Map()
  let isAllChatter = arrivals.every(({ reading }) => !reading)
  for (const { trigger, thread, reading: stored, isDue } of arrivals) {
    if (stored || !isDue) continue
    try {
      const source = sourceOf(sources, trigger.place)
      const reading = await source.read(trigger, policy)
      const routing = gate(trigger, reading, thread)
      const mayOvertake = isStop(routing)
        ? thread.subscriptions.length === 0
        : isInstruction(routing)
      if (mayOvertake && (await putEarlierFirst(store, source, { trigger, reading }, routing))) {
        return null
      }
      const subject = await readSubject(services, trigger, policy)
      readings.set(trigger.seq, { trigger, reading, subject })
      isAllChatter &&= isChatter(routing)
    } catch (cause) {
      const error = secrets.mask(describeError(cause))
      log.warn({ trigger: trigger.id, error }, 'a Trigger could not be read; it will be retried')
      const permanent = cause instanceof PermanentError
      await markUnreadable(store, trigger.seq, { error, permanent })
    }
  }
  return { readings, isAllChatter }
}

/**
 * Asks the Source for messages that came before an instruction, and stores missed ones ahead of it.
 * True if that changed the order. A stop may have overtaken its request, but goes on if the Source
 * is slow or fails.
 */
async function putEarlierFirst(
  store: Store,
  source: Source,
  { trigger, reading }: TriggerWithReading,
  routing: Routing,
) {
  const [repository] = reading.repositories
  if (!source.earlier || reading.standing !== 'authorised' || !repository) return false
  const stops = isStop(routing)

  const asking = source.earlier(trigger, repository, {
    loadState: (key) => loadSourceState(store, source.name, key),
    stored: (ids) => storedIds(store, ids),
  })
  const earlier = await (stops ? pTimeout(asking, { milliseconds: STOP_WAIT_MS }) : asking).catch(
    (error: unknown) => (stops || error instanceof PermanentError ? [] : Promise.reject(error)),
  )
  if (earlier.length === 0) return false
  const { conversation } = trigger.place
  return store.transaction((tx) => reorderArrivals(tx, conversation, [...earlier, trigger]))
}

/** Reads the Thread that a `start` or `adopt` names. It is not retried: the sender can repeat it. */
async function readSubject(
  { store, sources, secrets, log }: RouterServices,
  { body }: Trigger,
  policy: Policy,
): Promise<GateInput['subject']> {
  if (!('decision' in body) || !['start', 'adopt'].includes(body.command)) return undefined
  const { trigger } = (await findDecided(store, body.decision)) ?? {}
  if (!trigger) return undefined
  const source = sourceOf(sources, trigger.place)
  const isAdopting = body.command === 'adopt'
  async function read(subject: Trigger): Promise<GateInput['subject']> {
    if (isMessage(subject)) {
      const isOutdated = isAdopting && (await source.isUnchanged?.(subject)) === false
      return isOutdated
        ? { title: null, messages: [], isOutdated }
        : source.context(subject, policy)
    }
    if (subject.place.pullRequest === null) return undefined
    const pull = (await source.read(subject, policy)).newPullRequest
    return pull && { title: pull.title, messages: [], closed: !pull.isOpen }
  }
  return read(trigger).catch((cause: unknown) => {
    const error = secrets.mask(describeError(cause))
    log.warn({ trigger: trigger.id, error }, "a Trigger's Thread could not be read")
    return undefined
  })
}
