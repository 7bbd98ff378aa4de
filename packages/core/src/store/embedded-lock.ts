import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { open, type FileHandle } from 'node:fs/promises'
import { dirname, join } from 'node:path'

const SHUTDOWN_WAIT_SECONDS = 60
const HELD_EXIT_CODE = 75

export interface ClusterLock extends AsyncDisposable {
  /** Every Postgres program must inherit this, so that the lock lasts until the last one exits. */
  serverFd: number
}

/**
 * Two kernel locks, which cannot go stale, tell a live Remit (refused at once) from the Postgres
 * of a killed one (already shutting down, so worth waiting for).
 */
export async function lockCluster(home: string): Promise<ClusterLock> {
  await using files = new AsyncDisposableStack()

  const owner = files.use(await open(join(home, 'owner.lock'), 'a', 0o600))
  if (!(await acquire(owner, 0))) {
    throw new Error(
      `The data directory ${dirname(home)} is in use by another Remit. ` +
        'Stop that one, or set REMIT_DATA_DIR to another directory.',
    )
  }

  const server = files.use(await open(join(home, 'server.lock'), 'a', 0o600))
  if (!(await acquire(server, SHUTDOWN_WAIT_SECONDS))) {
    throw new Error(
      `An earlier Postgres is still running in ${home}. ` +
        'End the process named on the first line of cluster/postmaster.pid there.',
    )
  }

  const held = files.move()
  return { serverFd: server.fd, [Symbol.asyncDispose]: () => held.disposeAsync() }
}

/** The lock belongs to the open file, so it stays ours after `flock` has exited. */
async function acquire(file: FileHandle, waitSeconds: number): Promise<boolean> {
  const flock = spawn(
    'flock',
    [`--timeout=${waitSeconds}`, `--conflict-exit-code=${HELD_EXIT_CODE}`, '3'],
    { stdio: ['ignore', 'ignore', 'inherit', file.fd] },
  )
  await once(flock, 'exit')
  if (flock.exitCode === HELD_EXIT_CODE) return false
  if (flock.exitCode === 0) return true
  throw new Error('Could not lock the data directory. Set REMIT_DATA_DIR to one on a local disk.')
}
