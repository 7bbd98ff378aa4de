// When polling asks and reads, as pure functions.
import { RESERVED_SHARE, type Quota } from '../api/reserve.ts'
import type { GitHubSettings } from '../settings.ts'

const POLL_SECONDS = 10
const POLL_SECONDS_WITH_WEBHOOKS = 120
const HOUR_MS = 3_600_000

/** Times have whole seconds and replicas lag, so a change this recent may not be the last of its time. */
export const SETTLE_MS = 30_000
/** GitHub can list something a while after its timestamp, so each read looks back at least this far. */
export const OVERLAP_MS = 5 * 60_000
/** A check that is pending for longer is taken to be stuck. */
const MAX_CHECK_MS = 2 * HOUR_MS
/** A repository that is only worth an occasional look is read once in so many intervals. */
export const SLOW_INTERVALS = 6

/** Polling slows down when less than this share of a rate limit is left. */
const SLOW_DOWN_SHARE = 0.5
/** The share of GraphQL's limit for asking what has changed, unless the interval is set. */
const SUMMARIES_SHARE = 0.18
/** The share of GraphQL's limit for finding edited reviews. */
const REVIEW_SEARCH_SHARE = 0.02
/** The share of the REST limit for reading repositories that show no change. */
const ROUTINE_SHARE = 0.06
const ROUTINE_READS_PER_INTERVAL = 3
/** How much of an unused allowance for those reads is kept. */
const ROUTINE_CREDIT_MS = 2 * 60_000

export const pollSecondsOf = ({ pollSeconds, webhookSecret }: GitHubSettings) =>
  pollSeconds ?? (webhookSecret ? POLL_SECONDS_WITH_WEBHOOKS : POLL_SECONDS)

interface Cost {
  /** Requests, or GraphQL's points. */
  requests: number
  quota: Quota | null
}

/** The wait that makes the limit last until its reset, if so many repositories each cost the same. */
export function pollDelayMs(
  { requests, quota }: Cost,
  { intervalMs, repositories }: { intervalMs: number; repositories: number },
): number {
  if (!quota || quota.remaining > quota.limit * SLOW_DOWN_SHARE) return intervalMs
  const spare = quota.remaining - quota.limit * RESERVED_SHARE
  const share = spare > 0 ? Math.min(1, (requests * repositories) / spare) : 1
  return Math.max(intervalMs, quota.resetsInMs * share)
}

/** How long a share of the hourly limit takes to pay for this. */
const paidInMs = ({ requests, quota }: Cost, share: number) =>
  quota ? (requests * HOUR_MS) / (quota.limit * share) : 0

/** From one round of summaries to the next. */
export function roundMs(cost: Cost, settings: GitHubSettings): number {
  const affordableMs = settings.pollSeconds ? 0 : paidInMs(cost, SUMMARIES_SHARE)
  const intervalMs = Math.max(pollSecondsOf(settings) * 1000, affordableMs)
  return pollDelayMs(cost, { intervalMs, repositories: 1 })
}

/** From one search for edited reviews to the next, in any of an account's repositories. */
export function reviewSearchGapMs(quota: Quota | null, intervalMs: number): number {
  const cost = { requests: 1, quota }
  const affordableMs = Math.max(intervalMs, paidInMs(cost, REVIEW_SEARCH_SHARE))
  return pollDelayMs(cost, { intervalMs: affordableMs, repositories: 1 })
}

/** Most edits follow their review closely, so a repository whose pull requests are quiet waits longer. */
export const reviewSearchPriority = (waitedMs: number, quietMs: number) =>
  waitedMs / Math.sqrt(Math.max(quietMs, OVERLAP_MS))

/** The time until which an account's routine reads are paid for, after one more. */
export const routinePaidUntilMs = (cost: Cost, paidUntilMs: number, nowMs: number) =>
  Math.max(paidUntilMs, nowMs - ROUTINE_CREDIT_MS) + paidInMs(cost, ROUTINE_SHARE)

/** Webhooks lengthen the interval, but not the waits that come from it here. */
const shortIntervalMs = (intervalMs: number) => Math.min(intervalMs, POLL_SECONDS * 1000)

export const routineGapMs = (intervalMs: number) =>
  shortIntervalMs(intervalMs) / ROUTINE_READS_PER_INTERVAL

/** Up to 40 s. For a repository that is gone, up to an hour: its summary shows when it is back. */
export const retryDelayMs = (failures: number, isGone: boolean, intervalMs: number) =>
  shortIntervalMs(intervalMs) *
  (isGone ? Math.min(4 ** (failures - 1), 360) : Math.min(2 ** (failures - 1), 4))

interface Outlook {
  isSettled: boolean
  hasOwnPulls: boolean
  hasPendingChecks: boolean
  /** Since its summary changed, or its checks began or ended. */
  quietMs: number
}

/**
 * After how many intervals a repository is read again although its summary is the same, since that
 * shows no checks and no edits of inline comments. Infinity leaves it to the routine reads.
 */
export function followUpIntervals({ isSettled, hasOwnPulls, hasPendingChecks, quietMs }: Outlook) {
  const isActive = quietMs < (hasPendingChecks ? MAX_CHECK_MS : OVERLAP_MS)
  if (!isSettled || (hasOwnPulls && isActive)) return 1
  return hasOwnPulls || isActive ? SLOW_INTERVALS : Infinity
}
