import { createPostgresBackend, runMigrations, withBackend } from 'bullmq'
import pg from 'pg'
import { describeError, type Log } from '../log.ts'

/** `run` and `upkeep` are keyed by Ticket, `outbox` by Thread, and the others by Conversation. */
const JOB_KINDS = ['gate', 'eval', 'candidates', 'outbox', 'run', 'upkeep'] as const

export type JobKind = (typeof JOB_KINDS)[number]

/** Says where to look. What there is to do is in rows, so a job is safe to lose or to repeat. */
export interface Job {
  kind: JobKind
  key: string
}

/** Throwing has the job tried again, after a wait that doubles up to a minute. */
export type JobHandler = (key: string, attempt: number) => Promise<void>

export interface Consumer {
  /** Takes no more jobs, and waits for those under way. */
  close(): Promise<void>
}

export interface Queue {
  /** One key has one job under way at a time, and at most one more waiting. */
  add(jobs: Job[]): Promise<void>
  consume(kind: JobKind, concurrency: number, handle: JobHandler): Consumer
  countWaiting(): Promise<number>
  close(): Promise<void>
}

export interface QueueSettings {
  databaseUrl: string
  /** How long a silent process keeps its jobs. */
  leaseSeconds: number
  log: Log
}

const FIRST_BACKOFF_MS = 500
const MAX_BACKOFF_MS = 60_000

export async function openQueue({ databaseUrl, leaseSeconds, log }: QueueSettings): Promise<Queue> {
  const warn = (error: unknown) => log.warn({ error: describeError(error) }, 'queue trouble')
  // Each consumer keeps one of these connections to listen on.
  const connection = new pg.Pool({
    connectionString: databaseUrl,
    options: '-c search_path=bullmq',
    max: JOB_KINDS.length + 8,
  }).on('error', warn)
  // Each kind's queue and its consumer listen to the pool too.
  connection.setMaxListeners(2 * JOB_KINDS.length + 1)
  const client = await connection.connect()
  await runMigrations(client).finally(() => client.release())

  const backend = withBackend(createPostgresBackend)
  const queues = new Map(
    JOB_KINDS.map((kind) => [kind, new backend.Queue(kind, { connection }).on('error', warn)]),
  )
  await Promise.all(queues.values().map((queue) => queue.waitUntilReady()))

  return {
    async add(jobs) {
      for (const { kind, key } of new Map(jobs.map((job) => [job.kind + job.key, job])).values()) {
        await queues.get(kind)?.add(
          kind,
          { key },
          {
            deduplication: { id: key, keepLastIfActive: true },
            attempts: 100,
            backoff: { type: 'custom' },
            removeOnComplete: true,
            removeOnFail: true,
          },
        )
      }
    },

    consume: (kind, concurrency, handle) =>
      new backend.Worker<{ key: string }>(
        kind,
        ({ data: { key }, attemptsMade }) =>
          handle(key, attemptsMade + 1).catch((error: unknown) => {
            log.warn(
              { job: kind, key, error: describeError(error) },
              'job failed; it will be retried',
            )
            // BullMQ stores the message, which might hold a secret or a NUL.
            throw new Error('see the log')
          }),
        {
          connection,
          concurrency,
          lockDuration: leaseSeconds * 1000,
          stalledInterval: Math.ceil(leaseSeconds * 250),
          maxStalledCount: 100,
          settings: {
            backoffStrategy: (attempts) =>
              Math.min(FIRST_BACKOFF_MS * 2 ** (attempts - 1), MAX_BACKOFF_MS),
          },
        },
      ).on('error', warn),

    async countWaiting() {
      const counts = await Promise.all(queues.values().map((queue) => queue.getWaitingCount()))
      return counts.reduce((sum, count) => sum + count, 0)
    },

    async close() {
      await Promise.all(queues.values().map((queue) => queue.close()))
      await connection.end()
    },
  }
}
