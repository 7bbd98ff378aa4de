import { sql } from 'drizzle-orm'
import { mandates } from './schema/index.ts'
import type { Tx } from './store.ts'

/** How many Tickets a Rule has opened this UTC day. No Rule opens another until the commit. */
export async function lockOpenedToday({ db }: Tx, rule: string): Promise<number> {
  await db.execute(sql`select pg_advisory_xact_lock(hashtextextended('rule caps', 1))`)
  return await db.$count(
    mandates,
    sql`actor ->> 'rule' = ${rule} and predecessor_id is null
      and created_at >= date_trunc('day', now(), 'UTC')`,
  )
}
