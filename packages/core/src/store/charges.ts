import { and, eq, isNull } from 'drizzle-orm'
import {
  allowCall,
  chargeFor,
  type Allowance,
  type CallBounds,
  type Charge,
  type Price,
  type Usage,
} from '../budget/budget.ts'
import type { Mandate } from '../mandates/mandate.ts'
import { fence, fenceAction, type Lease } from './runs.ts'
import { charges } from './schema/index.ts'
import { only, type Store, type Tx } from './store.ts'
import { updateTicket, type Ticket } from './tickets.ts'

export type Reservation =
  | { kind: 'allowed'; outputTokens: number; settle: (usage: Usage) => Promise<void> }
  | Extract<Allowance, { kind: 'refused' }>

const spend = (tx: Tx, ticket: Ticket, { costMicros, tokens }: Charge) =>
  updateTicket(tx, ticket, {
    spent: {
      ...ticket.spent,
      costMicros: ticket.spent.costMicros + costMicros,
      tokens: ticket.spent.tokens + tokens,
    },
  })

/** Charges a model call's worst case before it is made. Unless it is settled, that stands. */
export function reserveCall(
  store: Store,
  lease: Lease,
  { budget, model }: Mandate,
  price: Price,
  call: CallBounds,
): Promise<Reservation> {
  return store.transaction(async (tx) => {
    const ticket = await fenceAction(tx, lease)
    const left = {
      costMicros: budget.costMicros - ticket.spent.costMicros,
      tokens: budget.tokens - ticket.spent.tokens,
    }
    const allowance = allowCall(call, left, price)
    if (allowance.kind === 'refused') return allowance

    const { worstCase, outputTokens } = allowance
    await spend(tx, ticket, worstCase)
    const values = { ticketId: ticket.id, runId: lease.runId, model, ...worstCase }
    const { id } = only(await tx.db.insert(charges).values(values).returning({ id: charges.id }))

    const settle = (usage: Usage) =>
      store.transaction(async (tx) => {
        const { ticket } = await fence(tx, lease)
        const actual = chargeFor(usage, price)
        const settled = await tx.db
          .update(charges)
          .set({ ...actual, usage })
          .where(and(eq(charges.id, id), isNull(charges.usage)))
          .returning({ id: charges.id })
        if (settled.length === 0) return
        await spend(tx, ticket, {
          costMicros: actual.costMicros - worstCase.costMicros,
          tokens: actual.tokens - worstCase.tokens,
        })
      })
    return { kind: 'allowed', outputTokens, settle }
  })
}
