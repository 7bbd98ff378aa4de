import { expect, test } from 'vitest'
import { languageOf } from './language.ts'

test.each([
  ['@remit修复登录 bug', 'zh'],
  [' 停', 'zh'],
  ['@小助手 fix the login', 'en'],
  ['rename `用户` to "客户"', 'en'],
])('%j is answered in %s', (text, language) => expect(languageOf(text)).toBe(language))
