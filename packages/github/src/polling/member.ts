// A polled repository's standing: its failures, and when it is next due.
import { describeError, PermanentError } from '@remit/core'
import { followUpIntervals, retryDelayMs, SLOW_INTERVALS } from './pace.ts'
import type { PolledRepository } from './repository.ts'

export interface Member {
  repository: PolledRepository
  /** It may have missed webhooks, or has lost its summary, so its follow-up does not wait. */
  isBehind: boolean
  /** No read begins before this, after a failure or when the rate limit is low. */
  notBeforeMs: number
  failures: number
  problem: string | null
  /** Why its last search for edited reviews failed. A read that succeeds does not clear it. */
  searchProblem: string | null
  reading: { kind: ReadKind; sinceMs: number } | null
}

/**
 * `changed`: its summary has changed. `follow-up`: it may change in a way that no summary shows.
 * `routine`: its turn has come. GitHub does not promise which events move a summary, so all get one.
 */
export type ReadKind = 'changed' | 'follow-up' | 'routine'

export function backOff(member: Member, error: unknown, intervalMs: number) {
  const isGone = error instanceof PermanentError && !member.repository.hasSummary()
  member.notBeforeMs = Date.now() + retryDelayMs(++member.failures, isGone, intervalMs)
  member.problem = describeError(error)
}

export const readAtMs = ({ repository }: Member) => repository.cursor()?.readAtMs ?? 0

/** Infinity if it needs none. */
export function followUpAtMs(
  { repository, problem, isBehind, notBeforeMs }: Member,
  intervalMs: number,
) {
  const cursor = repository.cursor()
  if (problem !== null || !cursor) return notBeforeMs
  const quietMs = cursor.activeAtMs ? cursor.readAtMs - cursor.activeAtMs : Infinity
  const wanted = followUpIntervals({ ...cursor, quietMs })
  const intervals = repository.hasSummary() ? wanted : Math.min(wanted, SLOW_INTERVALS)
  return isBehind && intervals < Infinity ? 0 : cursor.readAtMs + intervals * intervalMs
}
