import { expect, test } from 'vitest'
import { pauseSeconds } from './rate-limit.ts'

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
