import type { PgDatabase } from 'drizzle-orm/pg-core'
import { drizzle, type PostgresJsQueryResultHKT } from 'drizzle-orm/postgres-js'
import postgres from 'postgres'
import { describeError } from '../log.ts'
import {
  openQueue,
  type Job,
  type JobKind,
  type Queue,
  type QueueSettings,
} from '../queue/queue.ts'
import { migrate } from './migrate.ts'

/** Anything that can be queried: the store, or a transaction on it. */
export interface Reader {
  db: PgDatabase<PostgresJsQueryResultHKT>
}

/** Locks are taken in one order everywhere: a Conversation's, then a Ticket's row. */
export interface Tx extends Reader {
  /** Enqueues a job once the transaction has committed. */
  due(kind: JobKind, key: string | number): void
}

export interface Store extends Reader {
  queue: Queue
  transaction<T>(work: (tx: Tx) => Promise<T>): Promise<T>
  /** Enqueues without waiting or failing: the sweep makes up for a job that is lost. */
  enqueue(jobs: Job[]): void
  /** Hears the id of a Ticket that has input or must stop. Only a hint: it may not come. */
  onTicketHint(listener: (ticketId: number) => void): Promise<void>
  close(): Promise<void>
}

export const TICKET_CHANNEL = 'remit_ticket'

/** Connects, and brings the schema up to date. */
export async function openStore(settings: QueueSettings): Promise<Store> {
  await migrate(settings.databaseUrl)
  const client = postgres(settings.databaseUrl, {
    max: 16,
    connect_timeout: 5,
    onnotice: () => {},
    // A process that freezes inside a transaction must not keep its locks past its lease.
    connection: { idle_in_transaction_session_timeout: Math.ceil(settings.leaseSeconds * 1000) },
  })
  const db = drizzle(client, { casing: 'snake_case' })
  const queue = await openQueue(settings)

  const enqueue = (jobs: Job[]) =>
    void queue.add(jobs).catch((error: unknown) => {
      settings.log.warn({ error: describeError(error) }, 'could not enqueue; the sweep will')
    })

  return {
    db,
    queue,
    enqueue,
    async transaction(work) {
      const jobs: Job[] = []
      const result = await db.transaction((tx) =>
        work({ db: tx, due: (kind, key) => void jobs.push({ kind, key: String(key) }) }),
      )
      enqueue(jobs)
      return result
    },
    async onTicketHint(listener) {
      await client.listen(TICKET_CHANNEL, (id) => listener(Number(id)))
    },
    async close() {
      await queue.close()
      await client.end({ timeout: 5 })
    },
  }
}

/** The row that a statement must have returned. */
export function only<Row>(rows: Row[]): Row {
  const [row] = rows
  if (row === undefined) throw new Error('A row that must exist is missing.')
  return row
}
