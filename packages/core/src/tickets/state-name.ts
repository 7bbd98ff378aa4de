import type { TicketState } from './ticket-state.ts'

/** The one word that says most about a state. */
export function stateName(status: TicketState) {
  if (status.state === 'waiting') return status.waitingFor
  return status.state === 'ended' ? status.endedBy : status.state
}

/** The state as people are told it, which names what holds a Ticket up. */
export const shownState = (status: TicketState) =>
  (status.state === 'waiting' && status.cause) || stateName(status)
