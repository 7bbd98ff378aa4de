import { expect, test } from 'vitest'
import { pauseMs } from './pace.ts'

const left = (remaining) => ({ limit: 5000, remaining, resetsInMs: 1_800_000 })

test.each([
  ['rate limits are off', 50, null, 10_000],
  ['most of the limit is left', 50, left(4000), 10_000],
  ['nothing changed', 0, left(1500), 10_000],
  ['the rest must last until the reset', 5, left(2000), 36_000],
  ['one more round would use up the rest', 500, left(2000), 1_800_000],
  ["only the Tickets' share is left", 0, left(1000), 1_800_000],
])('paces polling when %s', (_, charged, quota, expected) => {
  expect(pauseMs({ charged, quota }, { intervalMs: 10_000, repositories: 4 })).toBe(expected)
})
