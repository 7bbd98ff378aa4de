import { and, eq, inArray, notInArray, sql } from 'drizzle-orm'
import type { Route } from '../gate/gate.ts'
import type { Outcome } from '../gate/outcome.ts'
import type { Proposal } from '../rules/proposal.ts'
import type { Reading } from '../sources/source.ts'
import { arrivals, decisions, evals, triggers } from './schema/index.ts'
import { only, type Reader, type Tx } from './store.ts'
import { toTrigger, type StoredTrigger } from './triggers.ts'

export type Decision = typeof decisions.$inferSelect

export interface Settlement {
  outcome: Outcome
  reason: string
  ticketId?: number
  rule?: string
  proposal?: Proposal
}

export interface Decided {
  trigger: StoredTrigger
  decision: Decision
}

/** Records what the gate did with a Trigger, which is then no longer an arrival. */
export async function recordDecision(
  { db }: Tx,
  { seq, place }: StoredTrigger,
  decision: Settlement & { route: Route; reading: Reading; policyVersion: number },
): Promise<void> {
  const passed = db.$with('passed').as(db.delete(arrivals).where(eq(arrivals.seq, seq)).returning())
  await db
    .with(passed)
    .insert(decisions)
    .values({ seq, conversation: place.conversation, ...decision })
}

export async function settleDecisions(
  { db }: Tx,
  seqs: number[],
  settlement: Settlement,
): Promise<void> {
  if (seqs.length === 0) return
  await db
    .update(decisions)
    .set({ ...settlement, decidedAt: sql`now()` })
    .where(inArray(decisions.seq, seqs))
}

/** Puts a batch under its Eval. False if any of it has been routed elsewhere in the meantime. */
export async function claimForEval(
  { db }: Tx,
  seqs: number[],
  claim: { evalId: number | null; policyVersion: number },
): Promise<boolean> {
  const waiting = and(
    inArray(decisions.seq, seqs),
    inArray(decisions.outcome, ['judging', 'batched']),
  )
  if ((await db.$count(decisions, waiting)) < seqs.length) return false
  await db.update(decisions).set(claim).where(waiting)
  return true
}

export const decided = ({ db }: Reader) =>
  db
    .select({ trigger: triggers, decision: decisions })
    .from(decisions)
    .innerJoin(triggers, eq(triggers.seq, decisions.seq))

export const toDecided = (row: { trigger: typeof triggers.$inferSelect; decision: Decision }) => ({
  trigger: toTrigger(row.trigger),
  decision: row.decision,
})

/** What waits for the judge in a Conversation, oldest first. */
export async function awaitingJudge(
  reader: Reader,
  conversation: string,
  outcome: 'judging' | 'batched',
  limit: number,
): Promise<Decided[]> {
  const rows = await decided(reader)
    .where(and(eq(decisions.conversation, conversation), eq(decisions.outcome, outcome)))
    .orderBy(decisions.seq)
    .limit(limit)
  return rows.map(toDecided)
}

/** A Thread's Triggers that have one of these outcomes, oldest first. */
export async function decidedInThread(
  reader: Reader,
  thread: string,
  outcomes: Outcome[],
): Promise<Decided[]> {
  const rows = await decided(reader)
    .where(and(eq(triggers.thread, thread), inArray(decisions.outcome, outcomes)))
    .orderBy(triggers.seq)
  return rows.map(toDecided)
}

/** Whether another version of this message led to something, or still may. */
export async function wasActedOn({ db }: Reader, messageId: string): Promise<boolean> {
  const rows = await db
    .select({ seq: decisions.seq })
    .from(decisions)
    .innerJoin(triggers, eq(triggers.seq, decisions.seq))
    .where(
      and(
        sql`${triggers.body} ->> 'messageId' = ${messageId}`,
        inArray(decisions.route, ['request', 'deliver', 'command']),
        notInArray(decisions.outcome, ['asked', 'declined', 'failed']),
      ),
    )
    .limit(1)
  return rows.length > 0
}

export const recordEval = async ({ db }: Reader, values: typeof evals.$inferInsert) =>
  only(await db.insert(evals).values(values).returning({ id: evals.id })).id

export async function findDecided(reader: Reader, seq: number): Promise<Decided | undefined> {
  return (await decided(reader).where(eq(decisions.seq, seq))).map(toDecided)[0]
}

export async function amendDecision(
  { db }: Tx,
  seq: number,
  changes: Partial<Pick<Decision, 'mark' | 'markedBy' | 'ticketId'>>,
): Promise<void> {
  await db.update(decisions).set(changes).where(eq(decisions.seq, seq))
}
