import type { RepositoryRecord } from '../state.ts'

/** Runs `work` when no other is reading and moving the repository's refs. It is not re-entrant. */
export function withLock<T>(repository: RepositoryRecord, work: () => Promise<T>): Promise<T> {
  const done = repository.lock.then(work)
  repository.lock = done.catch(() => {})
  return done
}
