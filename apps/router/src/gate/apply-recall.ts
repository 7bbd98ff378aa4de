import {
  decisionsOnMessage,
  interruptRun,
  lockTicket,
  moveTicket,
  regateTriggers,
  tables,
  type Settlement,
  type Tx,
} from '@remit/core/store'
import { inArray } from 'drizzle-orm'

const { mandates } = tables

/** Stops the Tickets that a recalled message granted, and withdraws it if it has granted none yet. */
export async function applyRecall(tx: Tx, messageId: string): Promise<Settlement> {
  const versions = await decisionsOnMessage(tx, messageId)
  await regateTriggers(
    tx,
    versions.filter(({ ticketId }) => ticketId === null).map(({ seq }) => seq),
  )
  const granted = await tx.db
    .selectDistinct({ ticketId: mandates.ticketId })
    .from(mandates)
    .where(
      inArray(
        mandates.triggerId,
        versions.map(({ triggerId }) => triggerId),
      ),
    )
    .orderBy(mandates.ticketId)

  for (const { ticketId } of granted) {
    const ticket = await lockTicket(tx, ticketId)
    await moveTicket(tx, ticket, { type: 'stop' })
    await interruptRun(tx, ticket, { kind: 'stopped', by: 'a recall' })
  }
  if (!granted[0]) return { outcome: 'ignored', reason: 'The recalled message granted no work.' }
  return { outcome: 'applied', reason: 'The request was recalled.', ticketId: granted[0].ticketId }
}
