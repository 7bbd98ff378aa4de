import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { isClash, mergePolicy } from './merge.ts'

const base = `# Ours
mode: observe

repositories:
  acme/api:
    verify: npm test
    base: main
  # The storefront
  acme/shop:
    verify: npm test # slow
    base: main

limits:
  files: 50
`

const after = (line, added, text = base) => text.replace(line, line + added)
const SHOP_END = '# slow\n    base: main\n'
const merged = (mine, theirs, from = base) => {
  const parts = mergePolicy({ base: from, mine, theirs })
  expect(parts.filter(isClash)).toEqual([])
  return parts.join('')
}
const clashes = (mine, theirs) => mergePolicy({ base, mine, theirs }).filter(isClash)

test('two repositories that are added at one place are both kept, with comments and layout', () => {
  const theirs = '  acme/pay:\n    protect:\n      - keys/**\n'
  const mine = '  # New\n  acme/web:\n    verify: make\n'
  expect(merged(after(SHOP_END, mine), after(SHOP_END, theirs))).toBe(
    after(SHOP_END, theirs + mine),
  )
})

test('a setting stays with its repository when a similar one is put before it', () => {
  const lookalike = '  acme/admin:\n    verify: npm test\n    base: main\n'
  const mine = after('    verify: npm test\n', '    protect: [db/**]\n')
  const theirs = after('repositories:\n', lookalike)
  expect(merged(mine, theirs)).toBe(after('repositories:\n', lookalike, mine))
})

test('a setting of a repository that the other renamed is a clash', () => {
  const mine = after(SHOP_END, '    protect: [db/**]\n')
  expect(clashes(mine, base.replace('acme/shop', 'acme/store'))).toMatchObject([
    { keys: ['repositories', 'acme/shop'], theirs: '', mine: expect.stringContaining('protect') },
  ])
})

test('one key that both add, at different places, is there once', () => {
  const mine = after('repositories:\n', '  acme/web:\n    base: next\n')
  const theirs = after(SHOP_END, '  acme/web:\n    protect: [db/**]\n')
  expect(parse(merged(mine, theirs)).repositories['acme/web']).toEqual({
    base: 'next',
    protect: ['db/**'],
  })
})

test('items that both add to a list are all kept', () => {
  const withItem = (item) => after(SHOP_END, `    protect:\n      - both\n      - ${item}\n`)
  expect(parse(merged(withItem('a'), withItem('b'))).repositories['acme/shop'].protect).toEqual([
    'both',
    'b',
    'a',
  ])
})

test.each([
  ['a value', '    image: a\n', '    image: b\n', 'image'],
  ['a list on one line', '    protect: [a]\n', '    protect: [b]\n', 'protect'],
  ['a long string', '    guidance: |\n      a: 1\n', '    guidance: |\n      b: 2\n', 'guidance'],
])('%s that both set differently is a clash of that key alone', (_name, mine, theirs, key) => {
  expect(clashes(after(SHOP_END, mine), after(SHOP_END, theirs))).toEqual([
    { keys: ['repositories', 'acme/shop', key], base: '', mine, theirs },
  ])
})

test('lines that merge cleanly into something that neither wrote are a clash', () => {
  const from = 'repositories: {\n  a/a: {\n    base: x,\n    image: y,\n    verify: z,\n  },\n  }\n'
  const mine = after('verify: z,\n', '    protect: [db],\n', from)
  const parts = mergePolicy({ base: from, mine, theirs: from.replace('a/a', 'b/b') })
  expect(parts.filter(isClash)).toMatchObject([{ keys: ['repositories'] }])
})

test('another indentation is a clash, and never a broken text', () => {
  const mine = base.replace('  files: 50', '    files: 50\n    lines: 9')
  expect(clashes(mine, `${base}  botRounds: 1\n`)).toMatchObject([{ keys: ['limits'] }])
})

test('masks, CRLF, an empty Policy and a missing last newline are merged', () => {
  const from = 'a:\r\n  env: {URL: x://u:[masked-by-remit]@h}\r\n'
  expect(merged(`${from}b: 1`, `${from}c: 2\r\n`, from)).toBe(
    'a:\n  env: {URL: x://u:[masked-by-remit]@h}\nc: 2\nb: 1\n',
  )
  expect(merged('a: 1\n', 'b: 2\n', '')).toBe('b: 2\na: 1\n')
})

test('edits that are not YAML yet are not merged', () => {
  expect(mergePolicy({ base, mine: `${base}oops: [`, theirs: `${base}# theirs\n` })).toBeNull()
})

test('whatever both do, each setting ends as its editor left it, or as chosen in a clash', () => {
  const settings = fc.dictionary(fc.constantFrom('base', 'image', 'verify'), fc.nat(1), {
    minKeys: 1,
  })
  const policy = fc.dictionary(fc.constantFrom('a/a', 'a/b', 'a/c'), settings, { minKeys: 1 })
  fc.assert(
    fc.property(policy, policy, policy, (was, mine, theirs) => {
      const [base, ...sides] = [was, mine, theirs].map((repositories) =>
        stringify({ repositories }),
      )
      const parts = mergePolicy({ base, mine: sides[0], theirs: sides[1] })
      const text = parts.map((part) => (isClash(part) ? part.mine : part)).join('')
      const result = parse(text).repositories ?? {}
      const clashing = parts.filter(isClash).map(({ keys }) => keys.slice(1).join(' '))
      for (const name of ['a/a', 'a/b', 'a/c']) {
        for (const key of ['base', 'image', 'verify']) {
          const [old, own, other, now] = [was, mine, theirs, result].map((it) => it[name]?.[key])
          const isChosen = clashing.includes(name) || clashing.includes(`${name} ${key}`)
          if (own !== old && other !== old && own !== other) expect(isChosen).toBe(true)
          expect(now).toBe(isChosen || own !== old ? own : other)
        }
      }
    }),
  )
})
