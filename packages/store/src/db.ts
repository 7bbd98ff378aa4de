import { describeError, type PolicyPart } from '@remit/core'
import { sql, type SQL } from 'drizzle-orm'
import { PgDialect, type PgDatabase } from 'drizzle-orm/pg-core'
import type { PostgresJsQueryResultHKT } from 'drizzle-orm/postgres-js'
import { z } from 'zod'
import type { Job, JobKind, Queue } from './queue.ts'

/** The store, or a transaction on it. */
export interface Db {
  db: PgDatabase<PostgresJsQueryResultHKT>
  /** The integrations with which a stored Policy is parsed. */
  policyParts: readonly PolicyPart[]
}

/** Locks are taken in one order everywhere: a Conversation's, then a Ticket's row. */
export interface Tx extends Db {
  /** It is read once, because only an empty database can be restored into. */
  restoredAt: Date | null
  /** Enqueues a job once the transaction has committed, or `afterMs` later. */
  due(kind: JobKind, key: string | number, afterMs?: number): void
}

export interface Store extends Db {
  queue: Queue
  /** How long the leases and claims of an unresponsive process last. */
  leaseSeconds: number
  /** Retries during an outage, for up to `leaseSeconds`. So `work` may run more than once. */
  transaction<T>(work: (tx: Tx) => Promise<T>): Promise<T>
  /** Does not wait and does not throw. If a job is lost, the sweep enqueues it again. */
  enqueue(jobs: Job[]): void
  /** Calls `listener` when a Ticket has input or must stop. A notification can be lost. */
  onTicketHint(listener: (ticketId: number) => void): Promise<void>
  close(): Promise<void>
}

export const TICKET_CHANNEL = 'remit_ticket'

export const TODAY = sql<string>`(now() at time zone 'UTC')::date`

const dialect = new PgDialect({ casing: 'snake_case' })

/**
 * Runs a statement that each connection parses once, which also saves a round trip. Postgres may
 * keep its first plan until the next `analyze`, so it must not search a table that grows quickly.
 */
export function executePrepared<Row>({ db }: Pick<Db, 'db'>, name: string, statement: SQL) {
  type Config = { execute: Row[]; all: unknown; values: unknown }
  const query = dialect.sqlToQuery(statement)
  return db._.session.prepareQuery<Config>(query, undefined, name, false).execute()
}

/** The row that a statement must have returned. */
export function only<Row>(rows: Row[]): Row {
  const [row] = rows
  if (row === undefined) throw new Error('A row that must exist is missing.')
  return row
}

/**
 * Postgres's codes for a lost connection, a lack of resources, a server that is stopping or
 * starting, an ended session, a read-only server and a deadlock. Then the driver's and the system's
 * codes for a failed connection.
 */
const TRANSIENT_CODES =
  /^(08...|53...|57P0.|25P03|25006|40P01|CONNECT(ION)?_\w+|E(CONN\w+|PIPE|NOENT|TIMEDOUT|NOTFOUND|AI_AGAIN|(HOST|NET)UNREACH))$/

const transientError = z.object({ code: z.string().regex(TRANSIENT_CODES) })

/** A query failed. It has the driver's message, and none of the query's parameters. */
export class QueryError extends Error {
  override name = 'QueryError'

  constructor(cause: unknown) {
    super(describeError(cause), { cause })
  }
}

/** A transaction failed because the database was unavailable. */
export class OutageError extends Error {
  override name = 'OutageError'
  /** The connection was lost during the commit, which may or may not have been made. */
  mayHaveCommitted: boolean

  constructor(cause: unknown, mayHaveCommitted: boolean) {
    super('The database is unavailable.', { cause })
    this.mayHaveCommitted = mayHaveCommitted
  }
}

/** Use only for errors from the database driver. Other sockets give the same codes. */
export const isTransient = (error: unknown) => transientError.safeParse(error).success

/** Whether this error, or one of its causes, means that the database is unavailable or full. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false
  if (error instanceof QueryError) return isTransient(error.cause)
  return error instanceof OutageError || isOutage(error.cause)
}
