// The Remit that a backup came from may have gone on working. So whatever is older than the restore
// and was not finished in the backup may have been done already, and waits for a person.
import { REASONS, wasBefore, type TicketState, type Trigger } from '@remit/core'
import { eq, max } from 'drizzle-orm'
import type { TransactionSql } from 'postgres'
import { only, type Db, type Tx } from './db.ts'
import { restores, tickets } from './schema/index.ts'
import type { Ticket } from './tickets.ts'

const STOPPED: TicketState = { state: 'waiting', waitingFor: 'stopped', byRestore: true }

/** It posts nothing, because the Threads may already show a later state. */
export async function holdUnfinishedWork(sql: TransactionSql): Promise<void> {
  const { en, zh } = REASONS.maybeHandled
  await sql`insert into restores default values`
  await sql`update tickets set status = ${JSON.stringify(STOPPED)}::text::jsonb, changed_at = now()
    where state in ('queued', 'running') or status ->> 'waitingFor' = 'sibling'`
  await sql`update decisions
    set outcome = 'maybe-handled', reason = ${en}, reason_zh = ${zh}, outage = null, decided_at = now()
    where outcome in ('judging', 'held')`
  // The gate holds only what it has not read before.
  await sql`update arrivals set reading = null`
  // After an attempt, a Source looks for a copy before it posts.
  await sql`update outbox set attempts = 1 where attempts = 0`
}

/** Stops a locked Ticket that has not moved since before the restore, and says whether it did. */
export async function holdIfRestored({ db, restoredAt }: Tx, { id, changedAt }: Ticket) {
  if (!restoredAt || changedAt >= restoredAt) return false
  await db.update(tickets).set({ status: STOPPED, changedAt: new Date() }).where(eq(tickets.id, id))
  return true
}

export const lastRestoredAt = async ({ db }: Pick<Db, 'db'>) =>
  only(await db.select({ at: max(restores.restoredAt) }).from(restores)).at

export const predatesRestore = ({ restoredAt }: Tx, { occurredAt }: Trigger) =>
  restoredAt ? wasBefore(occurredAt, restoredAt) : false
