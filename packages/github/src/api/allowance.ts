import { Postponed } from '@remit/core'
import Bottleneck from 'bottleneck'

// GitHub's secondary limits: 900 points a minute at 5 a write, and 80 pieces of new content a
// minute or 500 an hour.
const WRITES_PER_MINUTE = 180
const POSTS_PER_WRITE = 80 / WRITES_PER_MINUTE
const POSTS_PER_HOUR = 500
const MINUTE_MS = 60_000
const HOUR_MS = 3_600_000

/** The share of each secondary limit that notes may not use, so that answers still go out. */
const KEPT_FOR_ANSWERS = 0.3
/** The same for the primary limit, which is ten times as large. */
const QUOTA_KEPT_FOR_ANSWERS = 0.1

/** What is left of the primary rate limit. */
export interface Quota {
  limit: number
  remaining: number
  resetsInMs: number
}

export const limited = (untilMs: number) =>
  new Error(`GitHub's rate limit is reached until ${new Date(untilMs).toISOString()}.`)

/** Counts uses over a sliding period. */
function makeWindow(uses: number, periodMs: number) {
  let times: number[] = []
  return {
    add() {
      times = times.filter((time) => time > Date.now() - periodMs)
      times.push(Date.now())
    },
    /** When fewer than this share of the uses are taken. It may be in the past. */
    freeAt: (share: number) => (times.at(-Math.ceil(uses * share)) ?? -Infinity) + periodMs,
  }
}

function perMinute(uses: number) {
  const limiter = new Bottleneck({
    reservoir: uses,
    reservoirRefreshAmount: uses,
    reservoirRefreshInterval: MINUTE_MS,
  })
  return { ...makeWindow(uses, MINUTE_MS), turn: () => limiter.schedule(async () => {}) }
}

/** Keeps one credential's writes within GitHub's limits. */
export function makeAllowance(writesPerMinute = WRITES_PER_MINUTE) {
  const writes = perMinute(writesPerMinute)
  const posts = perMinute(Math.ceil(writesPerMinute * POSTS_PER_WRITE))
  const hourly = makeWindow(POSTS_PER_HOUR, HOUR_MS)
  let hasLimits = false
  let quotaLowUntil = 0

  return {
    /** Takes the quota that came with an answer. A server without limits gives none. */
    observe(quota: Quota | null) {
      if (!quota) return
      hasLimits = true
      const isLow = quota.remaining < quota.limit * QUOTA_KEPT_FOR_ANSWERS
      quotaLowUntil = isLow ? Date.now() + quota.resetsInMs : 0
    },

    /** Resolves when a request may go. A read waits for nothing, not even a timer. */
    async take(route: string, query: unknown, isNote = false): Promise<void> {
      const isWrite =
        /^(POST|PATCH|PUT|DELETE) \/repos\//.test(route) || /^\s*mutation\b/.test(String(query))
      if (!isWrite) return
      const creates = route.startsWith('POST /repos/')
      const paced = creates && !route.endsWith('/reactions') ? [writes, posts] : [writes]
      const isHourly = creates && hasLimits
      const windows = isHourly ? [...paced, hourly] : paced
      if (isNote) {
        const freeAt = windows.map((window) => window.freeAt(1 - KEPT_FOR_ANSWERS))
        const untilMs = Math.max(quotaLowUntil, ...freeAt)
        if (untilMs > Date.now()) throw new Postponed(untilMs - Date.now())
      }
      if (isHourly && hourly.freeAt(1) > Date.now()) throw limited(hourly.freeAt(1))
      for (const window of windows) window.add()
      await Promise.all(paced.map(({ turn }) => turn()))
    },
  }
}
