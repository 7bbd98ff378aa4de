// What comes from Sources: Triggers until they pass the gate, and each Source's state and health.
import { parseCommand, type Json, type Reading, type ThreadState, type Trigger } from '@remit/core'
import { and, eq, gt, inArray, isNull, lt, or, sql, type SQL } from 'drizzle-orm'
import { executePrepared, only, type Db, type Store, type Tx } from './db.ts'
import { toStorableJson } from './schema/columns.ts'
import {
  arrivals,
  decisions,
  forgotten,
  sourceHealth,
  sourceMemory,
  subscriptions,
  tickets,
  triggers,
} from './schema/index.ts'

export type StoredTrigger = Trigger & { seq: number }

/** The columns to select for a StoredTrigger. */
export const triggerFields = {
  seq: triggers.seq,
  id: triggers.id,
  place: triggers.place,
  sender: triggers.sender,
  occurredAt: sql`${triggers.occurredAt}`.mapWith((at: string) => new Date(at).toISOString()),
  body: triggers.body,
}

export const seqsOf = (rows: { trigger: StoredTrigger }[]) => rows.map(({ trigger }) => trigger.seq)

/** Stores the Triggers that are new, in one commit and in the order given, and sends them to the gate. */
export async function storeTriggers(
  store: Pick<Store, 'db' | 'enqueue'>,
  batch: Trigger[],
): Promise<void> {
  const fresh = await executePrepared<{ conversation: string }>(
    store,
    'store triggers',
    sql`
    with stored as (
      insert into ${triggers} (id, thread, place, sender, body, occurred_at)
      select id, place ->> 'thread', place, sender, body, "occurredAt"
      from rows from (jsonb_to_recordset(${toStorableJson(batch)}::jsonb)
          as (id text, place jsonb, sender jsonb, body jsonb, "occurredAt" timestamptz))
        with ordinality as given
      where not exists (select from ${forgotten} where id = given.id)
      order by ordinality
      on conflict (id) do nothing
      returning seq, place ->> 'conversation' as conversation
    )
    insert into ${arrivals} (seq, conversation) select seq, conversation from stored
    returning conversation`,
  )
  store.enqueue(fresh.map(({ conversation }) => ({ kind: 'gate', key: conversation })))
}

/** The ids that are stored, including those of Triggers that were cleaned up. */
export async function storedIds({ db }: Db, ids: string[]): Promise<Set<string>> {
  if (ids.length === 0) return new Set()
  const rows = await db
    .select({ id: triggers.id })
    .from(triggers)
    .where(inArray(triggers.id, ids))
    .union(db.select({ id: forgotten.id }).from(forgotten).where(inArray(forgotten.id, ids)))
  return new Set(rows.map(({ id }) => id))
}

export const getTrigger = async ({ db }: Db, id: string): Promise<StoredTrigger> =>
  only(await db.select(triggerFields).from(triggers).where(eq(triggers.id, id)))

/** Whether a Trigger's issue or pull request has been closed since. It may be open again. */
export const wasClosedAfter = async ({ db }: Db, { seq, place }: StoredTrigger) =>
  (await db.$count(
    triggers,
    sql`thread = ${place.thread} and seq > ${seq} and body ->> 'type' like '%-closed'`,
  )) > 0

type StoredThreadState = Omit<ThreadState, 'subscriptions'> & {
  subscriptions: (ThreadState['subscriptions'][number] & { repository: string })[]
}

/** The fields of a ThreadState that a row of `triggers` has from its Thread. */
const OF_THREAD = sql`
  'subscriptions', (select coalesce(json_agg(json_build_object(
      'ticketId', k.id, 'repository', k.repository, 'role', s.role, 'muted', k.muted
    ) order by k.id), '[]')
    from ${subscriptions} s join ${tickets} k on k.id = s.ticket_id
    where s.thread = triggers.thread),
  'askedBack', exists (select from ${decisions} d join ${triggers} other using (seq)
    where d.outcome = 'asked' and d.conversation = triggers.place ->> 'conversation'
      and other.thread = triggers.thread and other.sender -> 'id' = triggers.sender -> 'id')`

/**
 * What the gate needs to know about a row of `triggers`. A message was acted on if another version
 * of it led to something, or still may. Its versions are aggregated, because for an `exists`
 * Postgres may choose to read the whole table.
 */
const THREAD_STATE = sql<StoredThreadState>`(select json_build_object(${OF_THREAD},
    'recalled', bool_or(other.body ->> 'type' = 'message-recalled') is true,
    'actedOn', bool_or((select
        d.route in ('request', 'deliver', 'command')
          and d.outcome not in ('asked', 'declined', 'failed', 'capped')
        or d.proposal is not null and d.ticket_id is not null
      from ${decisions} d where d.seq = other.seq)) is true)
  from ${triggers} other
  where other.body ->> 'messageId' = triggers.body ->> 'messageId'
    and triggers.body ->> 'kind' = 'message')`

export async function threadStateOf({ db }: Db, seq: number) {
  const found = db.select({ thread: THREAD_STATE }).from(triggers).where(eq(triggers.seq, seq))
  return only(await found).thread
}

export const ARRIVALS_PER_PASS = 200

const lockKey = (conversation: SQL | string) => sql`hashtextextended(${conversation}, 0)`

/** Until the transaction ends, nothing else gates, judges or subscribes in this Conversation. */
export async function lockConversation({ db }: Tx, conversation: string): Promise<void> {
  await db.execute(sql`select pg_advisory_xact_lock(${lockKey(conversation)})`)
}

/** Locks those of the Conversations that nothing else has locked, and returns them. */
export async function lockFreeConversations({ db }: Tx, conversations: string[]) {
  const locked = await db.execute<{ name: string }>(sql`
    select name from jsonb_array_elements_text(${toStorableJson(conversations)}::jsonb) as name
    where pg_try_advisory_xact_lock(${lockKey(sql`name`)})`)
  return new Set(locked.map(({ name }) => name))
}

/**
 * Each Conversation's oldest Triggers that have not passed the gate, up to `ARRIVALS_PER_PASS`. Those
 * with a permanent read error come last, so that they block nothing.
 */
async function selectArrivals<Fields>({ db }: Db, conversations: string[], fields: SQL) {
  // This kind of scan marks deleted rows in the index. Others read them again until a vacuum.
  const oldest = sql`select min(seq) from ${arrivals} where conversation = name`
  const rows = await db.execute<{ conversation: string; arrivals: Arrival<Fields>[] }>(sql`
    select name as conversation, (
      select coalesce(json_agg(arrival), '[]') from (
        select seq, next.reading, next.error, ${fields}
        from (select * from ${arrivals} where conversation = name and seq >= (${oldest})
          order by permanent, seq limit ${ARRIVALS_PER_PASS}) as next
        join ${triggers} using (seq)
        order by next.permanent, seq) as arrival) as arrivals
    from jsonb_array_elements_text(${toStorableJson(conversations)}::jsonb) as name`)
  return new Map(rows.map((row) => [row.conversation, row.arrivals]))
}

type Arrival<Fields> = Fields & {
  seq: number
  thread: StoredThreadState
  /** Present when the Trigger is passing the gate again. */
  reading: Reading | null
  error: string | null
}

const TRIGGER_JSON = sql`json_build_object(
  'seq', seq, 'id', id, 'place', place, 'sender', sender, 'body', body,
  'occurredAt', to_char(occurred_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'))`

export type UnreadArrival = Arrival<{ trigger: StoredTrigger; isDue: boolean }>

/**
 * The next arrivals by Conversation, for their Sources to read. Each counts as a message's only
 * version, which saves the slowest search. Other versions can only make the gate ignore it.
 */
export const arrivalsToRead = (
  store: Db,
  conversations: string[],
): Promise<Map<string, UnreadArrival[]>> =>
  selectArrivals(
    store,
    conversations,
    sql`${TRIGGER_JSON} as trigger, next.read_after <= now() as "isDue",
      json_build_object(${OF_THREAD}, 'actedOn', false) as thread`,
  )

/** The same under the Conversations' locks. Only those with a stored Reading have their Trigger. */
export const arrivalsToRoute = (tx: Tx, conversations: string[]) =>
  selectArrivals<{ trigger: StoredTrigger | null }>(
    tx,
    conversations,
    sql`case when next.reading is not null then ${TRIGGER_JSON} end as trigger,
      ${THREAD_STATE} as thread`,
  )

/**
 * Stores the new ones of these Triggers, and puts those that wait for the gate in this order. False
 * if nothing changed.
 */
export async function reorderArrivals(tx: Tx, conversation: string, wanted: Trigger[]) {
  await lockConversation(tx, conversation)
  const ids = wanted.map(({ id }) => id)
  const stored = await storedIds(tx, ids)
  const queued = await tx.db
    .select(triggerFields)
    .from(arrivals)
    .innerJoin(triggers, eq(triggers.seq, arrivals.seq))
    .where(and(eq(arrivals.conversation, conversation), isNull(arrivals.reading)))
    .orderBy(arrivals.seq)
  const waiting = new Map(queued.map((trigger) => [trigger.id, trigger]))
  const ordered = wanted.flatMap((it) => waiting.get(it.id) ?? (stored.has(it.id) ? [] : it))
  const present = queued.filter((it) => ordered.includes(it))
  const [first] = present
  if (!first || ordered.every((it, index) => it === present[index])) return false

  // Order is by `seq`, so Triggers that came too early are stored again. No row refers to them yet.
  const moved = queued.slice(queued.indexOf(first))
  const seqs = moved.map(({ seq }) => seq)
  await tx.db.delete(arrivals).where(inArray(arrivals.seq, seqs))
  await tx.db.delete(triggers).where(inArray(triggers.seq, seqs))
  const enqueue = () => tx.due('gate', conversation)
  await storeTriggers({ ...tx, enqueue }, [...new Set([...ordered, ...moved])])
  return true
}

/** Records a read error. The next try waits as long as the Trigger's age, up to a minute. */
export async function markUnreadable(
  { db }: Db,
  seq: number,
  failure: { error: string; permanent: boolean },
): Promise<void> {
  const waited = sql`(select now() - received_at from ${triggers} where seq = ${seq})`
  await db
    .update(arrivals)
    .set({ ...failure, readAfter: sql`now() + least(${waited}, interval '1 minute')` })
    .where(eq(arrivals.seq, seq))
}

/** Gates again a Thread's Triggers that were stored or written later, unless they were acted on. */
export async function regateThread(tx: Tx, thread: string, afterSeq: number): Promise<void> {
  const later = tx.db
    .select({ seq: triggers.seq })
    .from(triggers)
    .where(and(eq(triggers.thread, thread), or(gt(triggers.seq, afterSeq), writtenAfter(afterSeq))))
  const isOpen = or(
    inArray(decisions.outcome, ['held', 'ignored', 'unjudged']),
    // A Decision that has an Eval is being updated by this transaction.
    and(inArray(decisions.outcome, ['judging', 'batched']), isNull(decisions.evalId)),
  )
  await regate(tx, and(isNull(decisions.ticketId), isOpen, inArray(decisions.seq, later)))
  const stops = await earlyStops(tx, thread, afterSeq)
  if (stops.length > 0) await regateTriggers(tx, stops)
}

const writtenAfter = (seq: number) =>
  gt(triggers.occurredAt, sql`(select occurred_at from ${triggers} where seq = ${seq})`)

/**
 * The `stop` commands that were written after a Trigger but arrived before it, in its
 * Thread or at the top level of its Conversation.
 */
async function earlyStops({ db }: Db, thread: string, seq: number): Promise<number[]> {
  const request = sql`from ${triggers} where seq = ${seq}`
  // The times are there for the index, with a margin for the Source's clock.
  const isTopLevelNearby = sql`(${triggers.body} -> 'topLevel' = 'true'
    and ${triggers.place} ->> 'conversation' = (select place ->> 'conversation' ${request})
    and ${triggers.receivedAt} between (select occurred_at - interval '5 minutes' ${request})
      and (select received_at + interval '1 minute' ${request}))`
  const commands = await db
    .select({ seq: decisions.seq, reading: decisions.reading })
    .from(triggers)
    .innerJoin(decisions, eq(decisions.seq, triggers.seq))
    .where(
      and(
        or(eq(triggers.thread, thread), isTopLevelNearby),
        lt(triggers.seq, seq),
        writtenAfter(seq),
        eq(decisions.route, 'command'),
        isNull(decisions.ticketId),
      ),
    )
  return commands.flatMap(({ seq, reading }) =>
    parseCommand(reading.ownWords) === 'stop' ? seq : [],
  )
}

export const regateTriggers = (tx: Tx, seqs: number[]) => regate(tx, inArray(decisions.seq, seqs))

/** Lets a Conversation's held commands try again. */
export const regateHeld = (tx: Tx, conversation: string) =>
  regate(tx, and(eq(decisions.conversation, conversation), sql`${decisions.outcome} = 'held'`))

async function regate(tx: Tx, which: SQL | undefined): Promise<void> {
  const { seq, conversation, reading, mark, markedBy, markedAs, route, outcome } = decisions
  const undone = await tx.db
    .delete(decisions)
    .where(which)
    .returning({ seq, conversation, reading, mark, markedBy, markedAs, route, outcome })
  if (undone.length === 0) return
  await tx.db.insert(arrivals).values(
    undone.map(({ route, outcome, markedAs, ...arrival }) => ({
      ...arrival,
      markedAs: arrival.mark && (markedAs ?? { route, outcome }),
    })),
  )
  for (const { conversation } of undone) tx.due('gate', conversation)
}

export async function loadSourceState({ db }: Db, source: string, key: string) {
  const [row] = await db
    .select()
    .from(sourceMemory)
    .where(and(eq(sourceMemory.source, source), eq(sourceMemory.key, key)))
  return row?.memory.value
}

export async function saveSourceState({ db }: Db, source: string, key: string, value: Json) {
  await db
    .insert(sourceMemory)
    .values({ source, key, memory: { value } })
    .onConflictDoUpdate({
      target: [sourceMemory.source, sourceMemory.key],
      set: { memory: { value } },
    })
}

export async function reportHealth({ db }: Db, source: string, problem: string | null) {
  const isSameState = sql`(${sourceHealth.problem} is null) = (excluded.problem is null)`
  await db
    .insert(sourceHealth)
    .values({ source, problem })
    .onConflictDoUpdate({
      target: sourceHealth.source,
      set: {
        problem,
        since: sql`case when ${isSameState} then ${sourceHealth.since} else now() end`,
      },
    })
}
