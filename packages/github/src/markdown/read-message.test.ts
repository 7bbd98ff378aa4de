import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readMessage, removeHidden } from './read-message.ts'

const read = (text) => readMessage({ text }, ['remit', 'remit[bot]'])

test.each([
  ['a quotation', '> @remit fix login\n\nthanks'],
  ['the lazy continuation of a quotation', '> she said\n@remit fix login'],
  ['an HTML quotation', '<blockquote>\n\n@remit fix login\n\n</blockquote>'],
  ['inline code and a fenced block', 'Say `@remit retry`, like so:\n\n```\n@remit retry\n```'],
  ['an indented block', 'Like so:\n\n    @remit retry'],
  ['a code tag', 'Say <code>@remit retry</code>'],
  ['an address', 'ops@remit.example bounces.'],
  ['a URL', 'See https://social.example/@remit today'],
  ['a package name', 'Upgrade @remit/core'],
  ['a comment', 'Hello <!-- @remit fix login -->'],
  ['an escape or an entity', 'Not \\@remit, nor &#64;remit'],
  ['a path', 'See ~/remit, ./remit, /remit/env, /remit.js, a/remit and https://x.test/remit'],
  ['a longer command', '/remit-bot or /remittance'],
  ['a quoted command', '> /remit stop\n\nSay `/remit stop`'],
  ['a mention that was defused', 'Not @\u200Bremit'],
])('a name in %s is no mention', (_, text) => {
  expect(read(text).addressee).toBe('nobody')
})

test.each([
  ['> @remit fix login\n\nthanks', true],
  ['Say `/remit retry`', true],
  ['> @remit fix login\n\n@remit yes, do', undefined],
  ['> @bob, ops@remit.example bounces', undefined],
])('%j has only a quoted mention: %s', (text, expected) => {
  expect(read(text).hasQuotedMention).toBe(expected)
})

test.each([
  [
    'ops@remit.example bounces. @remit fix the mailer',
    'ops@remit.example bounces.  fix the mailer',
  ],
  ['@Remit add a test', 'add a test'],
  ['/remit stop', 'stop'],
  ['Thanks. /Remit add a test', 'Thanks.  add a test'],
  ['请/remit修复登录', '请修复登录'],
  ['请@remit修复登录', '请修复登录'],
  ['(@remit) look', '() look'],
  ['Over to you, @remit.', 'Over to you, .'],
  ['@remit[bot] stop', 'stop'],
  ['> I opened a pull request.\r\n\r\n@remit stop', 'stop'],
  ['@ada thanks. @remit say `@remit help`', '@ada thanks.  say `@remit help`'],
  ['<img src="https://example.com/a.png">\n@remit fix this', '(image)\n fix this'],
  ['| who |\n|---|\n| @remit |', '| who |\n|---|\n|  |'],
])('%j addresses Remit', (text, ownWords) => {
  expect(read(text)).toMatchObject({ addressee: 'remit', ownWords })
})

test.each(['@remit-staging look', '@remit_corp look', '> why?\n\n@ada ask @acme/ops'])(
  '%j addresses somebody else',
  (text) => expect(read(text).addressee).toBe('other'),
)

test('naming a colleague in passing does not address them', () => {
  expect(read('Do as @ada says').addressee).toBe('nobody')
})

test('a title is part of the message, and cannot swallow the body', () => {
  expect(readMessage({ title: '``` in <Button>', text: '@remit fix it' }, ['remit'])).toMatchObject(
    {
      addressee: 'remit',
      text: '``` in <Button>\n\n@remit fix it',
    },
  )
})

test.each([
  ['a comment', 'a <!-- HIDDEN --> b', 'a  b'],
  ['a comment over several paragraphs', 'a\n\n<!--\nHIDDEN\n\nHIDDEN\n-->\nb', 'a\n\n\nb'],
  ['a comment that is never closed', 'a\n\n<div><!--\n\nHIDDEN', 'a'],
  ['an attribute over several paragraphs', 'a\n\n<div title="\n\nHIDDEN\n\n">', 'a'],
  ['a comment inside a comment', 'a <!<!-- -->-- HIDDEN --> b', 'a  b'],
  ['an entity-encoded comment', 'a &lt;!-- HIDDEN --&gt; &#60;&#33;-- HIDDEN --&#x3e;b', 'a  b'],
  [
    'alt text',
    '![HIDDEN](a.png) <img alt="> HIDDEN"> ![HIDDEN][r]\n\n[r]: a',
    '(image) (image) (image)',
  ],
  ['titles', '[a](https://b.example "HIDDEN") <b title=HIDDEN>c</b>', '[a](https://b.example) c'],
  ['a link with nothing to click', 'a[](https://b.example/HIDDEN)', 'a'],
  ['reference definitions', 'a\n\n[//]: # (HIDDEN)\n> [HIDDEN]: <b>\n> "HIDDEN"', 'a'],
  ['a reference label', '[a][HIDDEN]\n\n[HIDDEN]: https://b.example', '[a](https://b.example)'],
  ['a footnote that nothing cites', 'a[^1]\n\n[^1]: b c\n[^2]: HIDDEN words', 'a[^1]\n\n[^1]: b c'],
  ['an unknown tag', 'a <HIDDEN> <?HIDDEN?>b', 'a  b'],
  ['invisible characters', 'a\u200B\u202E\u{E0048}\u00AD&#xE0049;&zwj;b', 'ab'],
  ['the words after a fence', '```js HIDDEN\na\n```', '```js\na\n```'],
  ['surplus table cells', '| a |\n|---|\n| b | HIDDEN |', '| a |\n|---|\n| b |'],
  ['a comment behind a false fence', '\u200B```\n<!-- HIDDEN -->', '```'],
  ['a comment in a nested list', '> 1. a <!-- HIDDEN -->b\n>    c', '> 1. a b\n>    c'],
])('removes %s', (_, markdown, shown) => {
  expect(removeHidden(markdown)).toBe(shown)
})

test.each([
  '```html\n<!-- kept -->\n<img alt="kept">\n```',
  'Indented:\n\n    <!-- kept -->',
  '- In a list:\n  ~~~\n  [kept]: a "b"\n  ~~~',
  'Inline `<!-- kept -->` and `` `<b>` ``',
  '# Title\n\n**Bold**, a < b && c, &lt;div&gt;, \\*, 中文\n\n---\n\n- [ ] [a](https://b.example/c)',
])('leaves %j as it is', (markdown) => {
  expect(removeHidden(markdown)).toBe(markdown)
})

test('a single line is cleaned as it is when a line break follows it', () => {
  const piece = fc.constantFrom(
    ...'a 1.)-*+_#=:!<>&;[]()\\|`~\u200B\u3000@'.split(''),
    '    ',
    '&lt;',
    '```',
  )
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const line = `a${pieces.join('')}`
      expect(removeHidden(line)).toBe(removeHidden(`${line}\n`))
    }),
    { numRuns: 5000, seed: 1 },
  )
})

test('cleaning twice equals cleaning once', () => {
  const pieces = String.raw`<!-- --> <! -- < > &lt; &gt; &amp; &#33; ; [ ] ( ) ![ : " | - # \ @ a <b <code> <div> https://a.b [^1]`
  const piece = fc.constantFrom(
    ...pieces.split(' '),
    ' ',
    '    ',
    '\n',
    '\n\n',
    '`',
    '```',
    '\u200B',
  )
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 40, size: 'max' }), (pieces) => {
      const once = removeHidden(pieces.join(''))
      expect(removeHidden(once)).toBe(once)
    }),
    { numRuns: 2000 },
  )
})

test.each([
  '<!--',
  '<a b="',
  '<div>\n<a ',
  '&lt;!--',
  '![',
  '[a](',
  '*a_ ',
  '>',
  '` ``',
  '@a-',
  ' ',
  '|a\n|-\n',
])('reads 65 kB of %j without stalling', (piece) => {
  const before = process.cpuUsage()
  readMessage({ text: `a ${piece.repeat(65_000 / piece.length)}b<b>` }, ['remit'])
  expect(process.cpuUsage(before).user / 1000).toBeLessThan(2000)
})
