import { setImmediate } from 'node:timers/promises'
import { Postponed } from '@remit/core'
import { expect, onTestFinished, test, vi } from 'vitest'
import { makeWriteLimiter, pauseSeconds } from './connection.ts'

const POST = 'POST /repos/{owner}/{repo}/issues/{number}/comments'
const EDIT = 'PATCH /repos/{owner}/{repo}/issues/comments/{id}'
const PLENTY = { limit: 5000, remaining: 5000, resetsInMs: 600_000 }

/** How many of so many requests at once are let through. */
async function granted(limiter, count, route, isLowPriority) {
  const asked = Array.from({ length: count }, () =>
    limiter.acquire(route, undefined, isLowPriority),
  )
  return (await Promise.allSettled(asked)).filter(({ status }) => status === 'fulfilled').length
}

test("low-priority writes leave answers a share of the hour's posts, and all is free again an hour later", async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  onTestFinished(() => void vi.useRealTimers())
  const limiter = makeWriteLimiter(100_000)
  limiter.recordQuota(PLENTY)
  expect(await granted(limiter, 500, POST, true)).toBe(350)
  await expect(limiter.acquire(POST, undefined, true)).rejects.toMatchObject({ forMs: 3_600_000 })
  expect(await granted(limiter, 500, POST, false)).toBe(150)
  vi.setSystemTime(Date.now() + 3_600_000)
  expect(await granted(limiter, 1, POST, true)).toBe(1)
})

test("status edits do not make an answer wait for the minute's writes", async () => {
  const limiter = makeWriteLimiter(20)
  expect(await granted(limiter, 30, EDIT, true)).toBe(14)
  expect(await granted(limiter, 6, POST, false)).toBe(6)
})

test('a write past the limit waits until the oldest is a minute old', async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  onTestFinished(() => void vi.useRealTimers())
  const limiter = makeWriteLimiter(2)
  await limiter.acquire(EDIT)
  vi.setSystemTime(Date.now() + 59_900)
  const sent = []
  await Promise.all([
    ...['second', 'third'].map((name) => limiter.acquire(EDIT).then(() => sent.push(name))),
    setImmediate().then(() => sent.push('waiting')),
  ])
  expect(sent).toEqual(['second', 'waiting', 'third'])
  await expect(limiter.acquire(EDIT, undefined, true)).rejects.toMatchObject({ forMs: 60_000 })
})

test('status edits leave answers the last of the primary limit', async () => {
  const limiter = makeWriteLimiter()
  limiter.recordQuota({ ...PLENTY, remaining: 499 })
  await expect(limiter.acquire(EDIT, undefined, true)).rejects.toThrow(Postponed)
  expect(await granted(limiter, 1, POST, false)).toBe(1)
})

const spent = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1030' }

test.each([
  [403, { 'retry-after': '7' }, {}, 7],
  [403, spent, {}, 31],
  [403, {}, { message: 'You have exceeded a secondary rate limit.' }, 60],
  [429, {}, 'Slow down', 60],
  [200, spent, { errors: [{ type: 'RATE_LIMITED' }] }, 31],
  [200, spent, { data: {} }, null],
  [403, { 'x-ratelimit-remaining': '9' }, { message: 'Resource not accessible' }, null],
  [404, spent, {}, null],
])('%i with %j and %j asks for a pause of %s', (status, headers, data, seconds) => {
  expect(pauseSeconds({ status, headers, data }, 1_000_000)).toBe(seconds)
})
