import { toStorable } from '@remit/core/text'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { toStorableJson } from './columns.ts'

test('JSON loses only what Postgres refuses, also beside text that looks like an escape', () => {
  const piece = fc.constantFrom(
    '\\',
    'u0000',
    'ud800',
    '\0',
    '\uD83D',
    '\uDE00',
    '\u0001',
    '"',
    'a',
  )
  const texts = fc.array(piece).map((pieces) => pieces.join(''))
  fc.assert(
    fc.property(texts, (text) => {
      expect(JSON.parse(toStorableJson({ text }))).toEqual({ text: toStorable(text) })
    }),
    { numRuns: 2000 },
  )
})
