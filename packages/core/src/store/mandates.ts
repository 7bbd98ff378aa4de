import { desc, eq } from 'drizzle-orm'
import type { Grant, Mandate } from '../mandates/mandate.ts'
import type { Trigger } from '../triggers/trigger.ts'
import { mandates } from './schema/index.ts'
import { only, type Reader, type Tx } from './store.ts'

/** A Grant's terms: all of it that does not come from the Trigger that grants it. */
export type Terms = Omit<Grant, 'actor' | 'triggerId'>

/** Newest first. */
export const mandateChain = ({ db }: Reader, ticketId: number) =>
  db.select().from(mandates).where(eq(mandates.ticketId, ticketId)).orderBy(desc(mandates.id))

export const currentMandate = async (reader: Reader, ticketId: number): Promise<Mandate> =>
  only(await mandateChain(reader, ticketId).limit(1))

/** The actor is always the granting Trigger's sender: no caller can name another. */
export async function grantMandate(
  { db }: Tx,
  ticket: { id: number; repository: string },
  { id, sender, place, body }: Trigger,
  { evidence, policyVersion, request, profile, model, effort, scope, budget }: Terms,
  predecessor: Mandate | null,
): Promise<void> {
  await db.insert(mandates).values({
    ticketId: ticket.id,
    predecessorId: predecessor?.id,
    actor: { sender, place },
    triggerId: id,
    grantKey: `${body.kind === 'message' ? body.messageId : id} ${ticket.repository}`,
    evidence,
    policyVersion,
    request,
    profile,
    model,
    effort,
    scope,
    budget,
  })
}
