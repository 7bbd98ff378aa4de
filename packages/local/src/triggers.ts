import { randomUUID } from 'node:crypto'
import type { Action, DecisionAction, Fact, Place, Sender, TrialAction, Trigger } from '@remit/core'

export const SOURCE_NAME = 'local'

/** Whoever holds the token in the data directory. */
export const OWNER: Sender = { id: `${SOURCE_NAME}:owner`, name: 'owner', bot: false }

const CLOCK: Sender = { id: `${SOURCE_NAME}:schedule`, name: 'schedule', bot: true }

const placeOf = (thread: string, conversation = thread): Place => ({
  source: SOURCE_NAME,
  conversation,
  thread,
  pullRequest: null,
  url: null,
  address: null,
})

/** A call to the API. In the Conversation that it is about, it takes its turn with what is said there. */
export const localAction = (
  sender: Sender,
  body: Action | DecisionAction | TrialAction,
  conversation?: string,
): Trigger => ({
  id: `${SOURCE_NAME}:action:${randomUUID()}`,
  // A trial's Ticket needs a Thread of its own.
  place: placeOf(
    body.command === 'trial' ? `${SOURCE_NAME}:trial:${randomUUID()}` : sender.id,
    conversation,
  ),
  sender,
  occurredAt: new Date().toISOString(),
  body,
})

/** Its id is the same on every router, so a tick is stored once. */
export function scheduleFact(rule: string, repository: string, tick: Date): Trigger<Fact> {
  const thread = `${CLOCK.id}:${rule}:${repository}`
  const occurredAt = tick.toISOString()
  return {
    id: `${thread}:${occurredAt}`,
    place: placeOf(thread),
    sender: CLOCK,
    occurredAt,
    body: { kind: 'fact', type: 'schedule', rule, repository },
  }
}
