import { expect, test } from 'vitest'
import { parsePolicy } from './parse-policy.ts'
import { withRuleMode } from './with-rule-mode.ts'

test.for([
  ['rules:\n  a:\n    mode: "off"  # why\n', 'rules:\n  a:\n    mode: auto  # why\n'],
  [
    'rules:\n  a:\n    # why\n    when: x\n',
    'rules:\n  a:\n    # why\n    mode: auto\n    when: x\n',
  ],
  ['rules:\r\n  a:\r\n    when: x\r\n', 'rules:\r\n  a:\r\n    mode: auto\r\n    when: x\r\n'],
  ['rules: { a: { when: x }, b: {} }', 'rules: { a: { mode: auto, when: x }, b: {} }'],
])('%j', ([before, after]) => {
  expect(withRuleMode(before, 'a', 'auto')).toBe(after)
})

test.for([
  'rules:\n  b: &b { when: x }\n  a: *b\n',
  'rules:\n  a: &a { when: x }\n  b: *a\n',
  'rules:\n  a: { mode: &m off }\n  b: { mode: *m }\n',
])('one Rule is not switched along with another: %j', (yaml) => {
  expect(() => withRuleMode(yaml, 'a', 'auto')).toThrow('edit the Policy instead')
})

test.for(['', '# ours', 'repositories:\r\n  acme/shop: {} # ours', '{ mode: observe }'])(
  'a default Rule is switched, and the other stays: %j',
  (yaml) => {
    const expected = parsePolicy(yaml)
    expected.rules.typos.mode = 'auto'
    expect(parsePolicy(withRuleMode(yaml, 'typos', 'auto'))).toEqual(expected)
  },
)
