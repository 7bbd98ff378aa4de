import { expect, test } from 'vitest'
import { relevantPart } from './relevant-part.ts'

const noise = (word) => Array.from({ length: 5000 }, (_, index) => `${word} ${index}`)

test('keeps the cause and the end of the failing step, and drops the clean-up', () => {
  const log = [
    ...noise('installing'),
    'AssertionError: expected 2',
    '  at cart.test.ts:9',
    ...noise('passed'),
    '##[error]Process completed with exit code 1.',
    ...noise('cleaning'),
  ]
  const part = relevantPart(log.join('\n'), 2000)
  expect(part).toMatch(/expected 2\n {2}at cart.test.ts:9[^]*…[^]*passed 4999\n.*exit code 1\.$/)
})

test('stays within its limit, however much goes wrong', () => {
  const part = relevantPart([...noise('error'), 'x'.repeat(1e6)].join('\n'), 2000)
  expect(part.length).toBeLessThanOrEqual(2000)
  expect(part).toMatch(/^error 0\n/)
})
