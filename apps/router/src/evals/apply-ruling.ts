import {
  findTicket,
  lockTicket,
  settleDecisions,
  statusOf,
  type CurrentPolicy,
  type Settlement,
  type Tx,
} from '@remit/core/store'
import { answer } from '../gate/gated.ts'
import { commandTicket } from '../gate/ticket-commands.ts'
import { capTickets } from './cap-tickets.ts'
import { grantRequest } from './grant-request.ts'
import { joinTicket } from './join-ticket.ts'
import type { RequestRuling } from './request-rulings.ts'

/** Does what the judge proposed for a request, and records it. */
export async function applyRuling(tx: Tx, current: CurrentPolicy, ruling: RequestRuling) {
  await settleDecisions(
    tx,
    ruling.cited.map(({ trigger }) => trigger.seq),
    { reason: ruling.reason, ...(await carryOut(tx, current, ruling)) },
  )
}

async function carryOut(
  tx: Tx,
  current: CurrentPolicy,
  ruling: RequestRuling,
): Promise<Omit<Settlement, 'reason'> & { reason?: string }> {
  const { granting, cited } = ruling
  if ('tickets' in ruling && ruling.tickets.length === 0) {
    await answer(tx, granting, { type: 'remark', remark: 'no-ticket' })
    return { outcome: 'answered' }
  }
  switch (ruling.action) {
    case 'open':
      return (
        (await capTickets(tx, current, granting, [ruling.repository, ...ruling.alsoIn])) ??
        grantRequest(tx, current, ruling)
      )
    case 'attach':
      if (granting.handedBack?.ticket === ruling.ticket) {
        await answer(tx, granting, { type: 'remark', remark: 'not-widened' })
        return { outcome: 'declined' }
      }
      for (const item of cited) await joinTicket(tx, item, ruling.ticket)
      return { outcome: 'delivered', ticketId: ruling.ticket }
    case 'stop':
      for (const id of ruling.tickets.toSorted((a, b) => a - b)) {
        await commandTicket(tx, { ...granting, current }, await lockTicket(tx, id), 'stop')
      }
      return { outcome: 'applied', ticketId: ruling.tickets[0] }
    case 'status': {
      const tickets = []
      for (const id of ruling.tickets) {
        const ticket = await findTicket(tx, id)
        if (ticket) tickets.push(await statusOf(tx, ticket))
      }
      await answer(tx, granting, { type: 'report', tickets })
      return { outcome: 'answered', ticketId: ruling.tickets[0] }
    }
    case 'ask':
      await answer(tx, granting, { type: 'question', text: ruling.text })
      return { outcome: 'asked', reason: ruling.text }
    case 'decline':
      await answer(tx, granting, { type: 'declined', text: ruling.text })
      return { outcome: 'declined' }
  }
}
