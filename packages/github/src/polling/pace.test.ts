import { expect, test } from 'vitest'
import {
  followUpIntervals,
  pollDelayMs,
  retryDelayMs,
  reviewSearchGapMs,
  reviewSearchPriority,
  roundMs,
} from './pace.ts'

const left = (remaining) => ({ limit: 5000, remaining, resetsInMs: 1_800_000 })

test.each([
  ['rate limits are off', 50, null, 10_000],
  ['most of the limit is left', 50, left(4000), 10_000],
  ['nothing changed', 0, left(1500), 10_000],
  ['the rest must last until the reset', 5, left(2000), 36_000],
  ['one more round would use up the rest', 500, left(2000), 1_800_000],
  ["only the Tickets' share is left", 0, left(1000), 1_800_000],
])('paces polling when %s', (_, requests, quota, expected) => {
  expect(pollDelayMs({ requests, quota }, { intervalMs: 10_000, repositories: 4 })).toBe(expected)
})

test.each([
  ['one query', 1, 5000, {}, 10_000],
  ["three queries on a token's limit", 3, 5000, {}, 12_000],
  ["three queries on a large installation's", 3, 12_500, {}, 10_000],
  ['an interval that is set', 3, 5000, { pollSeconds: 5 }, 5000],
  ['webhooks', 3, 5000, { webhookSecret: 'a secret' }, 120_000],
])('spaces rounds for %s', (_, requests, limit, settings, expected) => {
  expect(roundMs({ requests, quota: { ...left(limit), limit } }, settings)).toBe(expected)
})

const MINUTE_MS = 60_000

test("the search for edited reviews takes a fiftieth of GraphQL's limit at most", () => {
  expect((60 * MINUTE_MS) / reviewSearchGapMs(left(5000), 10_000)).toBe(100)
  expect(reviewSearchGapMs(left(5000), 120_000)).toBe(120_000)
  expect(reviewSearchGapMs(left(1000), 10_000)).toBe(1_800_000)
})

test('a repository with a new review is searched first, and a quiet one gets its turn', () => {
  const busy = reviewSearchPriority(MINUTE_MS, 0)
  const quietMs = 24 * 60 * MINUTE_MS
  expect(reviewSearchPriority(10 * MINUTE_MS, quietMs)).toBeLessThan(busy)
  expect(reviewSearchPriority(20 * MINUTE_MS, quietMs)).toBeGreaterThan(busy)
})

const idle = {
  isSettled: true,
  hasOwnPulls: false,
  hasPendingChecks: false,
  quietMs: 30 * MINUTE_MS,
}

test.each([
  [{}, Infinity],
  [{ isSettled: false }, 1],
  [{ quietMs: MINUTE_MS }, 6],
  [{ hasPendingChecks: true }, 6],
  [{ hasPendingChecks: true, quietMs: 180 * MINUTE_MS }, Infinity],
  [{ hasOwnPulls: true }, 6],
  [{ hasOwnPulls: true, quietMs: MINUTE_MS }, 1],
  [{ hasOwnPulls: true, hasPendingChecks: true }, 1],
])('a repository with %j is read again after %s intervals', (outlook, expected) => {
  expect(followUpIntervals({ ...idle, ...outlook })).toBe(expected)
})

test('a failure is retried within 40 s, and a repository that is gone within an hour', () => {
  const seconds = (isGone) => [1, 2, 3, 1000].map((n) => retryDelayMs(n, isGone, 120_000) / 1000)
  expect(seconds(false)).toEqual([10, 20, 40, 40])
  expect(seconds(true)).toEqual([10, 40, 160, 3600])
})
