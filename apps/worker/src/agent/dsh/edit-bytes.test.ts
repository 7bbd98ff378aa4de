import fc from 'fast-check'
import { expect, test } from 'vitest'
import { editBytes, rewriteBytes } from './edit-bytes.ts'

// Files are written in Latin-1 here, so that each character is one byte.
const bytes = (text) => Buffer.from(text, 'latin1')
const edit = (file, oldString, newString, replaceAll = false) =>
  editBytes(bytes(file), { oldString, newString, replaceAll }).toString('latin1')
const write = (file, content) => rewriteBytes(bytes(file), content).toString('latin1')
const shown = (file) => bytes(file).toString().replaceAll('\r\n', '\n')

const BOM = '\xef\xbb\xbf'
const GBK = '\xd6\xd0\xce\xc4'
const OTHER_GBK = '\xb2\xe2\xca\xd4'

test.each([
  ['a BOM', `${BOM}class A {}\r\n// x\r\n`, 'class A', 'class B', `${BOM}class B {}\r\n// x\r\n`],
  ['mixed endings', 'one\r\ntwo\nthree\r\n', 'two', '2', 'one\r\n2\nthree\r\n'],
  ['endings in the match', 'a\r\nb\nc\r\n', 'a\nb\nc\n', 'A\nB\nC\n', 'A\r\nB\nC\r\n'],
  ['CRLF for new lines', 'a\r\nb', 'a\nb', 'x\na\ny\nb\nz', 'x\r\na\r\ny\r\nb\r\nz'],
  ["a line's own ending for new ones", 'a\r\nb\nc\r\n', 'b', 'b\nx', 'a\r\nb\nx\nc\r\n'],
  ['a lone CR', 'a\rb\r\n', 'b', 'c', 'a\rc\r\n'],
  ['endings that are spelt out', 'a\r\nb\r\nc\r\n', 'a\r\nb\r\n', 'a\nb\r\n', 'a\nb\r\nc\r\n'],
  ['GBK', `// ${GBK}\nint a;\n`, 'int a', 'long a', `// ${GBK}\nlong a;\n`],
  ['Latin-1', 'caf\xe9=1\n', 'caf\uFFFD=1', 'caf\uFFFD=2', 'caf\xe9=2\n'],
  ['an emoji, and $&', '\xf0\x9f\x98\x80 a\r\n', '😀 a', '😀 $&', '\xf0\x9f\x98\x80 $&\r\n'],
])('an edit keeps %s', (_, file, from, to, expected) => {
  expect(edit(file, from, to)).toBe(expected)
})

test('unreadable text may be quoted, kept or removed', () => {
  const file = `a(); // ${GBK}\r\nb(); // ${OTHER_GBK}\r\n`
  expect(edit(file, shown(file), shown(file).replaceAll('()', '(1)'))).toBe(
    file.replaceAll('()', '(1)'),
  )
  expect(edit(file, shown(`a(); // ${GBK}\n`), '')).toBe(`b(); // ${OTHER_GBK}\r\n`)
})

test('an edit that would damage another encoding is refused', () => {
  const file = `// ${GBK}\nint a;\n`
  expect(() => edit(file, 'int a;', 'int a; // 中')).toThrow('only ASCII')
  expect(() => edit(file, 'int a;', shown(`// ${GBK}`))).toThrow('only ASCII')
  expect(() => edit('\xe9\n\xe8\n', '\uFFFD\n\uFFFD\n', '\uFFFD\n')).toThrow('look alike')
})

test('old_string must occur once, whatever its endings, unless all are replaced', () => {
  expect(() => edit('a\n', 'b', 'c')).toThrow('not found')
  expect(() => edit('a\r\na\n', 'a\n', 'b\n')).toThrow('matched 2 times')
  expect(edit('a\r\na\n', 'a\n', 'b\nc\n', true)).toBe('b\r\nc\r\nb\nc\n')
})

test('writing a whole file keeps the same things, and can still convert it', () => {
  expect(write(`${BOM}a\r\nb\nc\r\n`, 'x\nb\nc\nd\n')).toBe(`${BOM}x\r\nb\nc\r\nd\r\n`)
  expect(write(`// ${GBK}\na\n`, shown(`// ${GBK}\nb\n`))).toBe(`// ${GBK}\nb\n`)
  expect(write(`// ${GBK}\n`, '// é\n')).toBe('// \xc3\xa9\n')
  expect(write('a\nb\n', 'a\r\nb\r\n')).toBe('a\r\nb\r\n')
})

test('whatever the bytes around it, only the named word changes', () => {
  const byte = fc.constantFrom(
    ...'a \r\n\x80\x90\xa0\xbb\xbf\xc2\xe0\xe4\xed\xef\xf0\xf4\xff'.split(''),
  )
  const noise = fc.string({ unit: byte, maxLength: 30 })
  fc.assert(
    fc.property(noise, noise, (before, after) => {
      const [file, expected] = [`${before} OLD ${after}`, `${before} NEW ${after}`]
      expect(edit(file, 'OLD', 'NEW')).toBe(expected)
    }),
    { numRuns: 2000 },
  )
})
