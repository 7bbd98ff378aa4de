import { describeError } from '@remit/core'
import { DrizzleQueryError, sql } from 'drizzle-orm'
import { drizzle, PostgresJsPreparedQuery } from 'drizzle-orm/postgres-js'
import pRetry from 'p-retry'
import postgres from 'postgres'
import {
  isOutage,
  isTransient,
  OutageError,
  QueryError,
  TICKET_CHANNEL,
  type Db,
  type Store,
  type Tx,
} from './db.ts'
import { dueBatches } from './decisions.ts'
import { migrate } from './migrations.ts'
import { isRetryDue } from './outages.ts'
import { expireJudgeHolds } from './judge-spending.ts'
import { currentPolicy } from './policies.ts'
import { openQueue, type Job, type QueueSettings } from './queue.ts'
import { lastRestoredAt } from './restores.ts'
import { expireLeases, isPaused, rankRuns } from './runs.ts'
import { arrivals, decisions, outbox, publications, upkeep } from './schema/index.ts'

// Drizzle's error has the whole query and its parameters as its message, which must reach no log.
// Drizzle has no hook for errors, but runs every query through this method.
const { execute } = PostgresJsPreparedQuery.prototype // oxlint-disable-line typescript/unbound-method
PostgresJsPreparedQuery.prototype.execute = function (values) {
  return execute.call(this, values).catch((error: unknown) => {
    throw error instanceof DrizzleQueryError ? new QueryError(error.cause) : error
  })
}

const APPLICATION = 'remit'

/** Connects, and brings the schema up to date. */
export async function openStore(settings: QueueSettings & Pick<Db, 'policyParts'>): Promise<Store> {
  const { policyParts } = settings
  await migrate(settings.databaseUrl)
  const client = postgres(settings.databaseUrl, {
    max: 16,
    connect_timeout: 5,
    onnotice: () => {},
    connection: {
      application_name: APPLICATION,
      // Compiling a query takes longer than running any of these.
      jit: 'off',
      // A process that freezes inside a transaction must not keep its locks past its lease.
      idle_in_transaction_session_timeout: Math.ceil(settings.leaseSeconds * 1000),
    },
  })
  const db = drizzle(client, { casing: 'snake_case' })
  const restoredAt = await lastRestoredAt({ db })
  const queue = await openQueue(settings)
  // It has its own timer, because the sweep can be waiting for such a lock.
  const unfreezing = setInterval(
    () => void endFrozenSessions(db, settings.leaseSeconds).catch(() => {}),
    settings.leaseSeconds * 500,
  ).unref()

  async function add(jobs: Job[]) {
    const distinct = [...new Map(jobs.map((job) => [job.kind + job.key, job])).values()]
    const ticketIds = distinct.flatMap(({ kind, key }) => (kind === 'run' ? key : []))
    if (ticketIds.length > 0) await queue.add(await rankRuns({ db, policyParts }, ticketIds))
    await queue.add(distinct.filter(({ kind }) => kind !== 'run'))
  }

  const enqueue = (jobs: Job[]) =>
    void add(jobs).catch((error: unknown) => {
      settings.log.warn({ error: describeError(error) }, 'could not enqueue; the sweep will')
    })

  async function attempt<T>(work: (tx: Tx) => Promise<T>): Promise<T> {
    const wanted: (Job & { afterMs: number })[] = []
    let isCommitting = false
    try {
      const result = await db.transaction(async (tx) => {
        const due: Tx['due'] = (kind, key, afterMs = 0) =>
          void wanted.push({ kind, key: String(key), afterMs })
        const done = await work({ db: tx, policyParts, restoredAt, due })
        isCommitting = true
        return done
      })
      for (const [afterMs, jobs] of Map.groupBy(wanted, (job) => job.afterMs)) {
        if (afterMs === 0) enqueue(jobs)
        else setTimeout(() => isClosed || enqueue(jobs), afterMs).unref()
      }
      return result
    } catch (error) {
      throw isTransient(error) || isOutage(error) ? new OutageError(error, isCommitting) : error
    }
  }

  let isClosed = false
  return {
    db,
    policyParts,
    queue,
    enqueue,
    leaseSeconds: settings.leaseSeconds,
    transaction: (work) =>
      pRetry(() => attempt(work), {
        retries: Infinity,
        maxRetryTime: settings.leaseSeconds * 1000,
        minTimeout: 100,
        maxTimeout: 500,
        shouldRetry: ({ error }) =>
          error instanceof OutageError && !error.mayHaveCommitted && !isClosed,
      }),
    async onTicketHint(listener) {
      await client.listen(TICKET_CHANNEL, (id) => listener(Number(id)))
    },
    async close() {
      isClosed = true
      clearInterval(unfreezing)
      await queue.close()
      await client.end({ timeout: 2 })
    },
  }
}

/**
 * Ends the sessions of a process that froze between two messages of one statement, if others wait
 * for their locks. Postgres does not count such a session as idle, so no time-out ends it.
 */
async function endFrozenSessions(db: Db['db'], leaseSeconds: number): Promise<void> {
  await db.execute(sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where application_name = ${APPLICATION} and datname = current_database()
      and state = 'active' and wait_event_type = 'Client'
      and state_change < now() - make_interval(secs => ${leaseSeconds})
      and pid in (select unnest(pg_blocking_pids(pid)) from pg_locks where not granted)`)
}

const HELD_BY_PAUSE: Job['kind'][] = ['eval', 'candidates', 'run']

/**
 * Enqueues all due work, so that a lost job or a lost queue only causes a delay. An arrival's first
 * second is left to the router that stored it.
 */
export async function sweep(store: Store): Promise<void> {
  await expireLeases(store)
  await expireJudgeHolds(store)
  const [{ policy }, paused] = await Promise.all([currentPolicy(store), isPaused(store)])
  const jobs = await store.db.execute<Pick<Job, 'kind' | 'key'>>(sql`
    select 'gate' as kind, conversation as key from ${arrivals}
      where read_after <= now() - case when error is null then interval '1 second' else '0' end
    union select 'eval', conversation from ${decisions}
      where outcome = 'judging' and ${isRetryDue(sql`outage`)}
    union select 'candidates', conversation from (${dueBatches(policy.judge)}) due
    union select 'outbox', thread from ${outbox} where state = 'due' and due_at <= now()
    union select 'proof', ticket_id::text from ${publications} where is_proof_due
    union select 'upkeep', ticket_id::text from ${upkeep}
      where looks_wanted <> looks_taken or look_again_at <= now()`)
  const due = [...(await rankRuns(store)), ...jobs]
  await store.queue.add(due.filter(({ kind }) => !paused || !HELD_BY_PAUSE.includes(kind)))
}
