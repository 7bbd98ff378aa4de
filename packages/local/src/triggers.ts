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

/** One call of the API. A repeat has the same `id`, and is therefore stored once. */
export interface ApiCall {
  id: string
  sender: Sender
}

export const callTriggerId = ({ id }: ApiCall) => `${SOURCE_NAME}:call:${id}`

const toTicket = (
  call: ApiCall,
  { id, repository }: Addressed,
  body: Action | Message,
): Trigger => ({
  id: callTriggerId(call),
  place: { ...placeOf(ticketThread(id)), backChannel: true, address: { repository } },
  sender: call.sender,
  occurredAt: new Date().toISOString(),
  body,
})

export const ticketAction = (
  call: ApiCall,
  ticket: Addressed,
  command: Action['command'],
  occasion?: string,
) => toTicket(call, ticket, { kind: 'action', command, ticketId: ticket.id, occasion })

export const ticketMessage = (call: ApiCall, ticket: Addressed, text: string, occasion?: string) =>
  toTicket(call, ticket, {
    kind: 'message',
    messageId: callTriggerId(call),
    event: 'message',
    text,
    title: null,
    answers: occasion === undefined ? undefined : { ticketId: ticket.id, occasion },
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
