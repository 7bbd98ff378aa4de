import { sql } from 'drizzle-orm'
import type { Job } from '../queue/queue.ts'
import { expireLeases } from './runs.ts'
import { arrivals, decisions, outbox, tickets, upkeep } from './schema/index.ts'
import type { Store } from './store.ts'

/** Enqueues all that is due, so that losing a job, or the whole queue, costs only time. */
export async function sweep(store: Store): Promise<void> {
  await expireLeases(store)
  const jobs = await store.db.execute<Pick<Job, 'kind' | 'key'>>(sql`
    select 'gate' as kind, conversation as key from ${arrivals} where read_after <= now()
    union select 'eval', conversation from ${decisions} where outcome = 'judging'
    union select 'outbox', thread from ${outbox} where state = 'due'
    union select 'upkeep', ticket_id::text from ${upkeep} where looks_wanted <> looks_taken
    union select 'run', id::text from ${tickets} where state = 'queued'`)
  await store.queue.add([...jobs])
}
