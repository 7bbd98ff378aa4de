import { ApiError, type Done, type TicketCommand } from '@remit/api'
import { isHeld, stateName } from '@remit/core'
import { lockTicket, tables, type Ticket } from '@remit/core/store'
import { ticketAction, ticketMessage, ticketThread } from '@remit/local'
import type { Call } from './handlers.ts'
import { passAction } from './pass-action.ts'

const CONFIRMATIONS: Record<TicketCommand, string> = {
  stop: 'is stopped, and keeps its work',
  continue: 'goes on',
  approve: 'may now publish what was refused',
  'not-secret': 'may now publish the first finding that was refused',
  retry: 'is tried again',
  end: 'has ended',
}

/** A live Ticket, which is from now on subscribed to the Thread where the API speaks to it. */
const address = ({ store }: Call, id: number): Promise<Ticket> =>
  store.transaction(async (tx) => {
    const ticket = await lockTicket(tx, id)
    if (ticket.state === 'ended') throw new ApiError(409, `Ticket ${id} has ended.`)
    await tx.db
      .insert(tables.subscriptions)
      .values({
        thread: ticketThread(id),
        repository: ticket.repository,
        ticketId: id,
        role: 'guest',
      })
      .onConflictDoNothing()
    return ticket
  })

export async function giveCommand(call: Call, id: number, command: TicketCommand): Promise<Done> {
  const ticket = await address(call, id)
  const { decision } = await passAction(
    call.store,
    ticketAction(call.caller.sender, ticket, command),
  )
  if (decision.outcome !== 'applied') {
    const state = stateName(ticket.status)
    throw new ApiError(
      409,
      `Ticket ${id} has nothing to ${command === 'not-secret' ? 'rule no secret' : command}: its state is ${state}.`,
    )
  }
  return { message: `Ticket ${id} ${CONFIRMATIONS[command]}.`, ticketId: id }
}

export async function sendMessage(call: Call, id: number, text: string): Promise<Done> {
  const ticket = await address(call, id)
  await passAction(call.store, ticketMessage(call.caller.sender, ticket, text))
  const when = isHeld(ticket.status) ? ', which will read it once it is told to continue' : ''
  return { message: `It is queued for Ticket ${id}${when}.`, ticketId: id }
}
