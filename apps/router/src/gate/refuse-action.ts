import type { Action } from '@remit/core'
import { findTicket, lockTicket, statusOf, type Tx } from '@remit/core/store'
import type { Gated } from './gated.ts'

/** Why an action may not touch its Ticket, if it may not. The Ticket stays locked. */
export async function refuseAction(
  tx: Tx,
  { reading }: Gated,
  action: Action,
): Promise<string | null> {
  const found = await findTicket(tx, action.ticketId)
  if (!found || !reading.repositories.includes(found.repository)) {
    return 'It names no Ticket that this place may see.'
  }
  const { occasion } = await statusOf(tx, await lockTicket(tx, found.id))
  const isSpent = action.occasion !== undefined && action.occasion !== occasion
  return isSpent ? 'The Ticket has moved on since this button was shown.' : null
}
