import { Postponed } from '@remit/core'
import { expect, onTestFinished, test, vi } from 'vitest'
import { makeAllowance } from './allowance.ts'

const POST = 'POST /repos/{owner}/{repo}/issues/{number}/comments'
const EDIT = 'PATCH /repos/{owner}/{repo}/issues/comments/{id}'
const PLENTY = { limit: 5000, remaining: 5000, resetsInMs: 600_000 }

/** How many of so many requests at once are let through. */
async function granted(allowance, count, route, isNote) {
  const asked = Array.from({ length: count }, () => allowance.take(route, undefined, isNote))
  return (await Promise.allSettled(asked)).filter(({ status }) => status === 'fulfilled').length
}

test("notes leave answers a share of the hour's posts, and all is free again an hour later", async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  onTestFinished(() => void vi.useRealTimers())
  const allowance = makeAllowance(100_000)
  allowance.observe(PLENTY)
  expect(await granted(allowance, 500, POST, true)).toBe(350)
  await expect(allowance.take(POST, undefined, true)).rejects.toMatchObject({ forMs: 3_600_000 })
  expect(await granted(allowance, 500, POST, false)).toBe(150)
  vi.setSystemTime(Date.now() + 3_600_000)
  expect(await granted(allowance, 1, POST, true)).toBe(1)
})

test("status edits do not make an answer wait for the minute's writes", async () => {
  const allowance = makeAllowance(20)
  expect(await granted(allowance, 30, EDIT, true)).toBe(14)
  expect(await granted(allowance, 6, POST, false)).toBe(6)
})

test('status edits leave answers the last of the primary limit', async () => {
  const allowance = makeAllowance()
  allowance.observe({ ...PLENTY, remaining: 499 })
  await expect(allowance.take(EDIT, undefined, true)).rejects.toThrow(Postponed)
  expect(await granted(allowance, 1, POST, false)).toBe(1)
})
