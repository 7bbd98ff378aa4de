import { tables, type Reader } from '@remit/core/store'
import { sql } from 'drizzle-orm'

const { arrivals, decisions, mandates, outbox, runs, sourceHealth, tickets, triggers, upkeep } =
  tables

/** Something that only a person can settle. */
export type PendingItem = {
  kind:
    | 'review'
    | 'answer'
    | 'budget'
    | 'scope'
    | 'failed'
    | 'ci'
    | 'conflict'
    | 'not-judged'
    | 'stranger'
    | 'not-sent'
    | 'not-read'
    | 'source-down'
    | 'paused'
  ticketId: number | null
  /** What it is about: a Ticket's title, or the start of a message. */
  subject: string
  /** Why, where the kind does not say it all. */
  detail: string | null
  /** Whose request it is. */
  owner: string | null
  url: string | null
  since: string
  /** Those that it may concern, where that is known. */
  repositories: string[] | null
}

/** Newest first. Derived from state, so an item goes away when its cause does. */
export async function listPending({ db }: Reader, limit: number): Promise<PendingItem[]> {
  const rows = await db.execute<PendingItem>(sql`
    select kind, ticket_id::float8 as "ticketId", left(subject, 200) as subject, detail, owner, url,
      to_json(since) #>> '{}' as since, repositories
    from (
      select coalesce(u.obstacle ->> 'kind', t.status ->> 'waitingFor') as kind, t.id as ticket_id, t.title as subject,
        coalesce((select string_agg(name, ', ')
          from jsonb_array_elements_text(u.obstacle -> 'names') name), (select case stop_reason ->> 'kind'
            when 'unauthorised' then (stop_reason ->> 'actor') || ' may no longer ask for work here.'
            else stop_reason ->> 'detail' end
          from ${runs} where ticket_id = t.id order by id desc limit 1)) as detail,
        (select actor #>> '{sender,name}' from ${mandates}
          where ticket_id = t.id order by id desc limit 1) as owner,
        case when t.status ->> 'waitingFor' = 'review' then t.pull_request ->> 'url'
          else t.origin ->> 'url' end as url,
        case when u.obstacle is null then t.changed_at else u.obstacle_since end as since,
        jsonb_build_array(t.repository) as repositories
      from ${tickets} t
      left join ${upkeep} u on u.ticket_id = t.id and t.status ->> 'waitingFor' = 'review'
      where t.state <> 'ended'
        and t.status ->> 'waitingFor' in ('review', 'answer', 'budget', 'scope', 'failed')

      union all
      select case d.outcome when 'failed' then 'not-judged' else 'stranger' end, null,
        d.reading ->> 'text', d.reason, g.sender ->> 'name', g.place ->> 'url', d.decided_at,
        d.reading -> 'repositories'
      from ${decisions} d join ${triggers} g using (seq)
      where d.outcome in ('failed', 'unauthorised') and not exists (
        select from ${triggers} later join ${decisions} settled using (seq)
        where later.thread = g.thread and later.seq > g.seq
          and (settled.outcome in ('opened', 'delivered') or later.body ->> 'type' like '%-closed'))

      union all
      select 'not-sent', ticket_id, notice ->> 'type', error, null, place ->> 'url', due_at,
        (select jsonb_build_array(repository) from ${tickets} where id = ticket_id)
      from ${outbox} where state = 'failed'

      union all
      select 'not-read', null, g.thread, a.error, g.sender ->> 'name', g.place ->> 'url',
        g.received_at, null
      from ${arrivals} a join ${triggers} g using (seq) where a.error is not null

      union all
      select 'paused', null, 'All work is paused.', 'Lift it with remit resume.', paused_by, null,
        since, null
      from ${tables.pause}

      union all
      select 'source-down', null, source, problem, null, null, since, null
      from ${sourceHealth} where problem is not null and since < now() - interval '30 seconds'
    ) items
    order by items.since desc limit ${limit}`)
  return rows.map((row) => ({ ...row, since: new Date(row.since).toISOString() }))
}
