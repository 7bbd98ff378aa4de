import type { Tally } from './watch.ts'

/** Of the rate limit: polling slows down below the first share, and leaves the second to Tickets. */
const SLOW_SHARE = 0.5
const RESERVED_SHARE = 0.2

/** How long a repository waits for its next poll, supposing that all of them cost as much. */
export function pauseMs(
  { charged, quota }: Pick<Tally, 'charged' | 'quota'>,
  { intervalMs, repositories }: { intervalMs: number; repositories: number },
): number {
  if (!quota || quota.remaining > quota.limit * SLOW_SHARE) return intervalMs
  const spare = quota.remaining - quota.limit * RESERVED_SHARE
  const share = spare > 0 ? Math.min(1, (charged * repositories) / spare) : 1
  return Math.max(intervalMs, quota.resetsInMs * share)
}
