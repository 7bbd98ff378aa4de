import { expect, test } from 'vitest'
import { readMessage } from './read-message.ts'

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
  ['a mention that was defused', 'Not @\u200Bremit'],
])('a name in %s is no mention', (_, text) => {
  expect(read(text).addressee).toBe('nobody')
})

test.each([
  [
    'ops@remit.example bounces. @remit fix the mailer',
    'ops@remit.example bounces.  fix the mailer',
  ],
  ['@Remit add a test', 'add a test'],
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
