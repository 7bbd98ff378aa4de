import { expect, test } from 'vitest'
import { makeHourlyAllowance } from './hourly-allowance.ts'

test('a use is free again an hour after it was made', () => {
  const allowance = makeHourlyAllowance(2)
  const times = [0, 1000, 2000, 3_600_000, 3_600_001]
  expect(times.map((now) => allowance.take(now))).toEqual([null, null, 3_600_000, null, 3_601_000])
})
