import fc from 'fast-check'
import { expect, test } from 'vitest'
import { allowCall, chargeFor } from './budget.ts'

const PRICE = { input: 0.3, cachedInput: 0.006, output: 1.2 }

test('counts cache hits at their own price', () => {
  const usage = { inputTokens: 1000, cachedInputTokens: 100_000, outputTokens: 500 }
  expect(chargeFor(usage, PRICE)).toEqual({ costMicros: 1500, tokens: 101_500 })
})

test('shortens an answer to what is left, and refuses when that is too little', () => {
  const call = { inputTokens: 10_000, outputTokens: 32_000 }
  const allow = (costMicros, tokens) => allowCall(call, { costMicros, tokens }, PRICE)
  expect(allow(1e6, 1e6)).toMatchObject({ outputTokens: 32_000 })
  expect(allow(1e6, 15_000)).toMatchObject({ outputTokens: 5000 })
  expect(allow(1e6, 10_500)).toEqual({ kind: 'refused', limit: 'tokens' })
  expect(allow(3500, 1e6)).toEqual({ kind: 'refused', limit: 'cost' })
})

test('never allows a call whose worst case exceeds what is left', () => {
  const amount = fc.nat(2_000_000)
  const rate = fc.nat(20_000).map((thousandths) => thousandths / 1000)
  const property = fc.property(
    fc.record({ inputTokens: fc.nat(200_000), outputTokens: fc.integer({ min: 1, max: 400_000 }) }),
    fc.record({ costMicros: amount, tokens: amount }),
    fc.record({ input: rate, cachedInput: rate, output: rate }),
    (call, left, price) => {
      const allowance = allowCall(call, left, price)
      fc.pre(allowance.kind === 'allowed')
      expect(allowance.worstCase.costMicros).toBeLessThanOrEqual(left.costMicros)
      expect(allowance.worstCase.tokens).toBeLessThanOrEqual(left.tokens)
    },
  )
  fc.assert(property, { seed: 1, numRuns: 2000 })
})
