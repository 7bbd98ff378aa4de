import { expect, test } from 'vitest'
import { cutText } from './cut-text.ts'

test.each(['\n', '\r\n'])('a text is cut after four lines that end in %j', (ending) => {
  expect(cutText(['a', 'b', '', 'c', 'd', 'e'].join(ending))).toEqual({
    whole: 'a\nb\nc\nd\ne',
    start: 'a\nb\nc\nd\n',
  })
})
