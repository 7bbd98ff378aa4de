// Pending items are derived from state, so an item goes away when its cause does.
import type { Budget, DryRun, StopReason, TicketState, Violation, WorkLimits } from '@remit/core'
import { and, eq, not, sql, type SQL } from 'drizzle-orm'
import type { Db, Tx } from '../db.ts'
import { ACCOUNT_FAULTS } from '../outages.ts'
import type { CurrentPolicy } from '../policies.ts'
import {
  arrivals,
  decisions,
  dismissals,
  mandates,
  notes,
  outbox,
  pause,
  policies,
  policyDrafts,
  runs,
  sourceHealth,
  subscriptions,
  tickets,
  triggers,
  upkeep,
  uploads,
} from '../schema/index.ts'
import type { TokenHolder } from '../tokens.ts'
import { allVisible } from './visibility.ts'

export type PendingRow = {
  /** `KIND:REF`, where `REF` names the row that causes it. */
  id: string
  kind: string
  ticketId: number | null
  /** A Ticket's title, the start of a message, a Source's or provider's name, or a Policy's version. */
  subject: string
  /** A question, paths, an error or a message, as it is stored. */
  detail: string | null
  owner: string | null
  url: string | null
  since: string
  repositories: string[] | null
  cursor: string
  dryRun: DryRun | null
  /** For a question of the judge's: whom it asked. */
  askerId: string | null
  /** For an item that is a Ticket's state. */
  ticket: {
    status: TicketState
    changedAt: string
    spent: Budget
    mandate: { id: number; profile: string; budget: WorkLimits }
    refusal: Violation[] | null
    stopReason: StopReason | null
  } | null
  /** For a stranger's request: its words without the mention, and its Thread's Ticket. */
  request: { ownWords: string; ticketId: number | null } | null
}

export interface PendingQuery {
  limit: number
  before?: string
  id?: string
  /** Lists those that are hidden by a dismissal, and no others. */
  isDismissed?: boolean
}

/** Each cause below is a query for these columns. */
const COLUMNS = sql.raw('kind, ref, ticket_id, subject, detail, owner, url, since, repositories')
const ITEM_ID = sql`(kind || ':' || ref)`

const lastRun = sql`from ${runs} where ticket_id = t.id order by id desc limit 1`
const lastMandate = sql`from ${mandates} where ticket_id = t.id order by id desc limit 1`

/** Newest first. `before` is the `cursor` of the previous page's last item. */
export function listPending(
  { db }: Db,
  caller: TokenHolder,
  current: CurrentPolicy,
  { limit, before, id, isDismissed }: PendingQuery,
): Promise<PendingRow[]> {
  const visible = allVisible(caller, sql`repositories`)
  const dismissed = sql`exists (select from ${dismissals} x where x.item = ${ITEM_ID} and x.since = cause.since)`
  const wanted = and(
    isDismissed ? dismissed : not(dismissed),
    visible && sql`(kind = 'paused' or ${visible})`,
    id === undefined
      ? undefined
      : sql`${ITEM_ID} = ${id} and ref = ${id.slice(id.indexOf(':') + 1)}`,
    before === undefined
      ? undefined
      : sql`since <= ${timeOfCursor(before)}
          and (since < ${timeOfCursor(before)} or ${ITEM_ID} < ${before.split(' ')[1]})`,
  )
  const page = (cause: SQL, condition?: SQL) =>
    sql`(select ${ITEM_ID} as id, * from (${cause}) cause (${COLUMNS})
      where ${and(wanted, condition)} order by since desc, id desc limit ${limit})`
  // There may be very many messages, so a limited caller's are read from each repository's index.
  const messages = caller.repositories
    ? [...new Set(caller.repositories)].map((name) =>
        page(MESSAGES, sql`repositories ->> 0 = ${name}`),
      )
    : [page(MESSAGES)]
  const causes = [WAITING_TICKETS, UNSENT, UNREAD, PAUSED, SOURCES_DOWN, ACCOUNTS]
  causes.push(MAYBE_HANDLED, MAYBE_FINISHED, QUESTIONS, PROPOSED_NOTES, draftsOf(current.version))
  if (current.lintErrors.length > 0) causes.push(faultyPolicy(current.version))
  const pages = [...causes.map((cause) => page(cause)), ...messages]
  return db.execute<PendingRow>(sql`
    select id, kind, ticket_id::float8 as "ticketId", left(subject, 200) as subject, detail, owner,
      url, to_json(since) #>> '{}' as since, repositories,
      ${cursorOf(sql`id`)} as cursor,
      (select dry_run from ${policyDrafts} p where kind = 'draft' and p.id::text = ref) as "dryRun",
      (select sender ->> 'id' from ${triggers} g join ${decisions} d using (seq)
        where kind = 'question' and g.thread = 'local:ask:' || ref and d.outcome = 'asked'
        order by seq desc limit 1) as "askerId",
      (select json_build_object('status', t.status, 'changedAt', t.changed_at, 'refusal', t.refusal,
          'spent', t.spent, 'stopReason', (select stop_reason ${lastRun}), 'mandate',
          (select json_build_object('id', id, 'profile', profile, 'budget', budget) ${lastMandate}))
        from ${tickets} t where t.id = items.ticket_id and kind <> 'not-sent') as ticket,
      case when kind = 'stranger' then (${REQUEST}) end as request
    from (${sql.join(pages, sql` union all `)}) items
    order by items.since desc, id desc limit ${limit}`)
}

const cursorOf = (id: SQL) => sql<string>`(extract(epoch from since) * 1e6)::bigint || ' ' || ${id}`

/** A cursor's time is in microseconds, which a JavaScript date cannot hold. */
const timeOfCursor = (cursor: string) =>
  sql`(timestamptz 'epoch' + ${cursor.split(' ')[0]}::bigint * interval '1 microsecond')`

/** A change's `ref` includes its Run, so that an action on one change cannot apply to the next. */
const WAITING_TICKETS = sql`
  select coalesce(u.obstacle ->> 'kind', t.status ->> 'waitingFor'),
    t.id || case when t.status ->> 'waitingFor' in ('plan', 'scope', 'unpublished')
      then (select '.' || id ${lastRun}) else '' end,
    t.id, t.title,
    case t.status ->> 'waitingFor'
      when 'review' then (select string_agg(name, ', ')
        from jsonb_array_elements_text(u.obstacle -> 'names') name)
      when 'answer' then (select notice ->> 'text' from ${outbox}
        where ticket_id = t.id and notice ->> 'type' = 'question' order by id desc limit 1)
      when 'plan' then (select notice ->> 'text' from ${outbox}
        where ticket_id = t.id and notice ->> 'type' = 'plan' order by id desc limit 1)
      when 'scope' then (select string_agg(distinct concat(v ->> 'path' || ': ', v ->> 'kind'), ', ')
        from jsonb_array_elements(t.refusal) v)
    end,
    (select actor #>> '{sender,name}' ${lastMandate}),
    case when t.status ->> 'waitingFor' = 'review' then t.pull_request ->> 'url'
      else t.origin ->> 'url' end,
    case when u.obstacle is null then t.changed_at else u.obstacle_since end,
    jsonb_build_array(t.repository)
  from ${tickets} t
  left join ${upkeep} u on u.ticket_id = t.id and t.status ->> 'waitingFor' = 'review'
  where t.state <> 'ended'
    and (t.status #> '{sibling,problem}' is not null or t.status ->> 'waitingFor'
      in ('review', 'answer', 'plan', 'budget', 'scope', 'unpublished', 'failed'))`

/**
 * Requests that were not judged, and strangers' requests, whose whole text is the detail. They
 * expire after 30 days, because anyone can add to them. A stranger's goes once it is edited or deleted.
 */
const MESSAGES = sql`
  select case d.outcome when 'failed' then 'not-judged' else 'stranger' end, d.seq::text,
    null::bigint, d.reading ->> 'text',
    case d.outcome when 'failed' then d.reason else d.reading ->> 'text' end,
    g.sender ->> 'name', g.place ->> 'url', d.decided_at, d.reading -> 'repositories'
  from ${decisions} d join ${triggers} g using (seq)
  where d.outcome in ('failed', 'unauthorised') and d.decided_at > now() - interval '30 days'
    and not exists (
    select from ${triggers} later join ${decisions} settled using (seq)
    where later.thread = g.thread and later.seq > g.seq
      and (later.body ->> 'type' like '%-closed'
        or d.outcome = 'unauthorised' and later.body ->> 'messageId' = g.body ->> 'messageId'
          and (later.body ->> 'kind' = 'fact' or later.body ->> 'event' = g.body ->> 'event')
        or settled.outcome in ('opened', 'delivered') and (
          settled.reading ->> 'standing' = 'authorised'
          or later.body ->> 'messageId' = g.body ->> 'messageId')))`

/** Messages from before a restore. One goes when it is deleted, or when its Thread is closed. */
const MAYBE_HANDLED = sql`
  select 'maybe-handled', d.seq::text, null::bigint, d.reading ->> 'text', null::text,
    g.sender ->> 'name', g.place ->> 'url', g.occurred_at, d.reading -> 'repositories'
  from ${decisions} d join ${triggers} g using (seq)
  where d.outcome = 'maybe-handled' and not exists (
    select from ${triggers} later
    where later.thread = g.thread and later.seq > g.seq and later.body ->> 'kind' = 'fact'
      and (later.body ->> 'type' like '%-closed'
        or later.body ->> 'messageId' = g.body ->> 'messageId'))`

const MAYBE_FINISHED = sql`
  select 'maybe-finished', t.id::text, t.id, t.title, null::text,
    (select actor #>> '{sender,name}' ${lastMandate}), t.origin ->> 'url', t.changed_at,
    jsonb_build_array(t.repository)
  from ${tickets} t where t.state <> 'ended' and t.status -> 'byRestore' is not null`

/**
 * The judge's unanswered questions about requests from the panel or the CLI, which have no Thread
 * to show them in. The `ref` is the request's id.
 */
const QUESTIONS = sql`
  select 'question', g.place #>> '{address,ask}', null::bigint,
    (select body ->> 'text' from ${triggers} where thread = g.thread order by seq limit 1),
    d.reason, g.sender ->> 'name', null::text, d.decided_at,
    jsonb_build_array(g.place #>> '{address,repository}')
  from ${decisions} d join ${triggers} g using (seq)
  where d.outcome = 'asked' and d.conversation like 'local:ask:%'
    and d.decided_at > now() - interval '30 days'
    and (g.place #>> '{address,repository}' not like 'local:%'
      or g.place #>> '{address,repository}' in (select repository from ${uploads}))
    and not exists (
      select from ${triggers} later left join ${decisions} next using (seq)
      where later.thread = g.thread and later.seq > g.seq and later.sender -> 'id' = g.sender -> 'id'
        and coalesce(next.outcome, '') not in ('ignored', 'unauthorised', 'capped'))
    and not exists (
      select from ${triggers} later join ${decisions} next using (seq)
      where later.thread = g.thread and later.seq > g.seq and next.outcome in ('opened', 'asked'))`

const REQUEST = sql`
  select json_build_object('ownWords', d.reading -> 'ownWords', 'ticketId',
    (select min(s.ticket_id) from ${subscriptions} s join ${tickets} t on t.id = s.ticket_id
      where s.thread = g.thread and items.repositories = jsonb_build_array(t.repository)))
  from ${decisions} d join ${triggers} g using (seq) where d.seq = ref::bigint`

const UNSENT = sql`
  select 'not-sent', o.id::text, o.ticket_id, coalesce(t.title, o.notice ->> 'type'), o.error,
    (select actor #>> '{sender,name}' ${lastMandate}), o.place ->> 'url', o.due_at,
    nullif(jsonb_build_array(t.repository), '[null]')
  from ${outbox} o left join ${tickets} t on t.id = o.ticket_id where o.state = 'failed'`

const UNREAD = sql`
  select 'not-read', a.seq::text, null::bigint, g.thread, a.error, g.sender ->> 'name',
    g.place ->> 'url', g.received_at, null::jsonb
  from ${arrivals} a join ${triggers} g using (seq) where a.error is not null`

const PAUSED = sql`
  select 'paused', 'all', null::bigint, '', null, paused_by, null, since, null::jsonb from ${pause}`

const SOURCES_DOWN = sql`
  select 'source-down', source, null::bigint, source, problem, null, null, since, null::jsonb
  from ${sourceHealth} where problem is not null and since < now() - interval '30 seconds'`

/** One item for each provider, with the error of the work that failed last. */
const ACCOUNTS = sql`
  select distinct on (provider) outage ->> 'cause', provider, null::bigint, provider,
    outage ->> 'detail', null::text, null::text,
    min((outage ->> 'since')::timestamptz) over (partition by provider), null::jsonb
  from (select outage, outage ->> 'provider' as provider from (${ACCOUNT_FAULTS}) faults) waits
  order by provider, outage ->> 'retryAt' desc`

const PROPOSED_NOTES = sql`
  select 'note', id::text, null::bigint, text, text, null::text, place ->> 'url', created_at,
    jsonb_build_array(repository)
  from ${notes} where author is null`

/** A draft that the Policy has moved past cannot be applied, so it is not pending. */
const draftsOf = (version: number) => sql`
  select 'draft', id::text, null::bigint, request, diff, author, place ->> 'url', created_at,
    case when not is_shared then jsonb_build_array(repository) end
  from ${policyDrafts} where based_on = ${version}`

const faultyPolicy = (version: number) => sql`
  select 'policy', version::text, null::bigint, version::text, null::text, applied_by, null::text,
    applied_at, null::jsonb
  from ${policies} where version = ${version}`

/** Hides an item until its cause recurs. */
export async function dismissPending(
  { db }: Db,
  { id, cursor }: Pick<PendingRow, 'id' | 'cursor'>,
  dismissedBy: string,
): Promise<void> {
  const values = { since: timeOfCursor(cursor), dismissedBy }
  await db
    .insert(dismissals)
    .values({ item: id, ...values })
    .onConflictDoUpdate({ target: dismissals.item, set: values })
}

export async function undoDismissal({ db }: Db, id: string): Promise<void> {
  await db.delete(dismissals).where(eq(dismissals.item, id))
}

/** The last dismissal of an item, with the `cursor` that the item had. */
export async function findDismissal({ db }: Db, id: string) {
  const { since, dismissedBy, item } = dismissals
  const [found] = await db
    .select({ since, dismissedBy, cursor: cursorOf(sql`${item}`) })
    .from(dismissals)
    .where(eq(item, id))
  return found
}

/** Retries a `not-sent` item. */
export async function retryNotice(tx: Tx, id: number): Promise<void> {
  const due = await tx.db
    .update(outbox)
    .set({ state: 'due', dueAt: sql`now()` })
    .where(and(eq(outbox.id, id), eq(outbox.state, 'failed')))
    .returning()
  for (const { thread } of due) tx.due('outbox', thread)
}

/** Retries a `not-read` item. */
export async function retryArrival(tx: Tx, seq: number): Promise<void> {
  const due = await tx.db
    .update(arrivals)
    .set({ readAfter: sql`now()` })
    .where(eq(arrivals.seq, seq))
    .returning()
  for (const { conversation } of due) tx.due('gate', conversation)
}
