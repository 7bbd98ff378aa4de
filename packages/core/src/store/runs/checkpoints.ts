import { promisify } from 'node:util'
import { zstdCompress, zstdDecompress } from 'node:zlib'
import { eq, sql } from 'drizzle-orm'
import { fence, type Lease } from './runs.ts'
import { checkpoints, type Patch } from '../schema/index.ts'
import type { Reader, Tx } from '../store.ts'
import { updateTicket, type Ticket } from '../tickets/tickets.ts'

export type { Patch }

/** All that another worker needs to carry on. */
export interface Checkpoint {
  runId: number
  log: Uint8Array
  worktree: { head: string; needs: string[]; bundle: Uint8Array | null }
  midTurn: boolean
}

/** Commits the log, the worktree and how far the log shows the inbox to be read, all or none. */
export async function saveCheckpoint(
  tx: Tx,
  lease: Lease,
  {
    log,
    worktree,
    midTurn,
    inboxRead,
    patch,
  }: Omit<Checkpoint, 'runId'> & { inboxRead: number; patch?: Patch },
): Promise<Ticket> {
  const values = {
    ...worktree,
    midTurn,
    patch,
    runId: lease.runId,
    log: await promisify(zstdCompress)(log),
  }
  const { ticket } = await fence(tx, lease)
  await tx.db
    .insert(checkpoints)
    .values({ ticketId: ticket.id, ...values })
    .onConflictDoUpdate({ target: checkpoints.ticketId, set: { ...values, savedAt: sql`now()` } })
  return updateTicket(tx, ticket, { inboxRead })
}

export async function loadCheckpoint({ db }: Reader, ticketId: number): Promise<Checkpoint | null> {
  const [row] = await db.select().from(checkpoints).where(eq(checkpoints.ticketId, ticketId))
  if (!row) return null
  const { head, needs, bundle, midTurn, runId } = row
  const log = await promisify(zstdDecompress)(row.log)
  return { log, worktree: { head, needs, bundle }, midTurn, runId }
}
