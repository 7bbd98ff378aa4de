import { randomUUID } from 'node:crypto'
import type {
  Action,
  DecisionAction,
  Fact,
  Message,
  Place,
  Sender,
  TrialAction,
  Trigger,
} from '@remit/core'
import { z } from 'zod'

export const SOURCE_NAME = 'local'

const CLOCK: Sender = { id: `${SOURCE_NAME}:schedule`, name: 'schedule', bot: true }

export const placeOf = (thread: string, conversation = thread): Place => ({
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
  body: DecisionAction | TrialAction,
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

interface Addressed {
  id: number
  repository: string
}

export const ticketAddress = z.object({ repository: z.string() })

/** Where the API speaks to a Ticket. It is its own Conversation, so no other Source holds it up. */
export const ticketThread = (id: number) => `${SOURCE_NAME}:ticket:${id}`

const toTicket = (
  sender: Sender,
  { id, repository }: Addressed,
  body: Action | Message,
): Trigger => ({
  id: `${SOURCE_NAME}:${body.kind}:${randomUUID()}`,
  place: { ...placeOf(ticketThread(id)), backChannel: true, address: { repository } },
  sender,
  occurredAt: new Date().toISOString(),
  body,
})

export const ticketAction = (sender: Sender, ticket: Addressed, command: Action['command']) =>
  toTicket(sender, ticket, { kind: 'action', command, ticketId: ticket.id })

export const ticketMessage = (sender: Sender, ticket: Addressed, text: string) =>
  toTicket(sender, ticket, {
    kind: 'message',
    messageId: `${SOURCE_NAME}:${randomUUID()}`,
    event: 'message',
    text,
    title: null,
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
