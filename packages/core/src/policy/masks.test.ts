import { expect, test } from 'vitest'
import { unmask, withStandIns } from './masks.ts'

const policy = (first, second, third) => `# was ${third}
repositories:
  acme/shop:
    env:
      API_TOKEN: ${first}
      URLS: "db://u:${second}@one db://u:${third}@two"
  acme/web:
    env: { API_TOKEN: ${second} }
`
const stored = {
  yaml: policy('first', 'second', 'third'),
  masked: policy('[masked-by-remit]', '[masked-by-remit]', '[masked-by-remit]'),
}

test.each([
  ['nothing', (yaml) => yaml],
  ['another key', (yaml) => `mode: off\n${yaml}`],
  ['the line ends', (yaml) => yaml.replaceAll('\n', '\r\n')],
  ['a masked value, for a new one', (yaml) => yaml.replace(/API_TOKEN: \S+\n/, 'API_TOKEN: new\n')],
  ['the order', (yaml) => yaml.replace(/( {2}acme\/shop[^]*)( {2}acme\/web[^]*)/, '$2$1')],
])('each mask gets its own value back when an edit changes %s', (_name, edit) => {
  expect(unmask(edit(stored.masked), stored)).toBe(edit(stored.yaml))
})

test.each([
  ['repository', 'acme/web', 'acme/other', 8],
  ['variable', 'API_TOKEN', 'SHOWN', 5],
  ['host', '@two', '@elsewhere', 6],
])('a mask is refused, with its line, under another %s', (_name, from, to, line) => {
  expect(() => unmask(stored.masked.replace(from, to), stored)).toThrow(
    new RegExp(`^line ${line}: .*write the whole value again$`),
  )
})

test('of two masks that look the same, one cannot be removed', () => {
  const list = (...items) => `args: [${items.map((item) => `"${item}"`).join(', ')}]\n`
  const two = {
    yaml: list('first', 'second'),
    masked: list('[masked-by-remit]', '[masked-by-remit]'),
  }
  expect(unmask(two.masked, two)).toBe(two.yaml)
  expect(() => unmask(list('[masked-by-remit]'), two)).toThrow('line 1')
})

test('a check is given no credential', () => {
  expect(withStandIns(stored.masked, stored)).not.toMatch(/first|second|third|masked/)
})

test('a copy of the Policy that 0.1.0 masked does not overwrite a credential', () => {
  const shown = { yaml: 'a: 1\nb: x://u:pw@h\n', masked: 'a: 1\nb: x://u:[masked-by-remit]@h\n' }
  expect(unmask('a: 2\nb: x://u:[masked]@h\n', shown)).toBe('a: 2\nb: x://u:pw@h\n')
})
