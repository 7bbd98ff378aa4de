import { sql } from 'drizzle-orm'
import type { Job } from '../queue/queue.ts'
import { inbox, mandates, runs, tickets } from './schema/index.ts'
import type { Reader } from './store.ts'

/** Added to the priority of new work. BullMQ takes priorities up to twice this. */
const NEW_WORK = 1_000_000
/** Those further back are enqueued as the ones before them are taken. */
const HEAD_OF_QUEUE = 100

/**
 * The jobs of these queued Tickets, or else of those at the head of the queue, most urgent first.
 *
 * Work that a person follows up, or that was cut off, goes before new work. Then each person and
 * each repository takes turns: a Ticket's turn is the number of theirs that run or stand before it.
 * Within a repository, Tickets stand in the order of their people's turns.
 */
export async function rankRuns({ db }: Reader, ticketIds?: string[]): Promise<Job[]> {
  const ranked = await db.execute<{ key: string; priority: number }>(sql`
    with active as (
      select id, repository, changed_at, state = 'queued' as waits,
        (select coalesce(actor ->> 'rule', actor #>> '{sender,id}') from ${mandates} m
          where m.ticket_id = t.id order by m.id desc limit 1) as person,
        not exists (select from ${runs} r where r.ticket_id = t.id)
          or coalesce((select bool_and(input ->> 'kind' in ('repair', 'evidence')) from ${inbox} i
            where i.ticket_id = t.id and i.position > t.inbox_read), false) as is_new
      from ${tickets} t where state in ('queued', 'running')
    ), by_person as (
      select *, row_number() over (
        partition by person order by waits, is_new, changed_at, id) as person_turn
      from active
    ), by_repository as (
      select *, row_number() over (
        partition by repository order by waits, is_new, person_turn, changed_at, id) as turn
      from by_person
    )
    select id::text as key,
      (is_new::int * ${NEW_WORK}::int + greatest(person_turn, turn))::int as priority
    from by_repository
    where waits ${ticketIds ? sql`and id::text in ${ticketIds}` : sql``}
    order by priority, person_turn, changed_at, id
    limit ${HEAD_OF_QUEUE}`)
  return ranked.map((job) => ({ kind: 'run', ...job }))
}
