import { expect, test } from 'vitest'
import { destinationOf, makeAllowList } from './allow-list.ts'

const allowList = makeAllowList(
  ['https://registry.test', 'http://10.1.2.3:4873'],
  ['Files.test', 'db.test:5432', '*.cdn.test', 'own.cdn.test', '*.alt.test:8443', '[fd00::1]:80'],
)

test.each([
  ['https://registry.test', 'named'],
  ['https://REGISTRY.test.', 'named'],
  ['http://registry.test', 'none'],
  ['https://sub.registry.test', 'none'],
  ['https://registry.test.other.test', 'none'],
  ['http://10.1.2.3:4873', 'named'],
  ['http://10.1.2.3:22', 'none'],
  ['http://files.test', 'named'],
  ['https://files.test', 'named'],
  ['https://files.test:22', 'none'],
  ['http://db.test:5432', 'named'],
  ['https://db.test', 'none'],
  ['https://a.b.cdn.test', 'wildcard'],
  ['https://own.cdn.test', 'named'],
  ['https://cdn.test', 'none'],
  ['https://notcdn.test', 'none'],
  ['https://a.cdn.test:8443', 'none'],
  ['https://a.alt.test:8443', 'wildcard'],
  ['http://[fd00:0::1]', 'named'],
  ['https://[fd00::1]', 'none'],
])('%s is %s', (url, access) => {
  expect(allowList(destinationOf(new URL(url)))).toBe(access)
})

test.each([
  '',
  '*',
  '*.',
  '*.0.1',
  'a.*.test',
  'https://a.test',
  'a.test/b',
  'u@a.test',
  'a.test:0',
  'a.test:70000',
])('refuses the entry %j', (host) => {
  expect(() => makeAllowList([], [host])).toThrow(/is not a host/)
})
