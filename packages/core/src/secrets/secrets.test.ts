import { generateKeyPairSync } from 'node:crypto'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { makeSecrets } from './secrets.ts'

const newKey = () =>
  generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({
    type: 'pkcs1',
    format: 'pem',
  })
const base64 = (text) => Buffer.from(text).toString('base64')

const ours = 'dummy/"pass word"+7Qz'
const ourKey = newKey()
const otherKey = newKey()
const token = `ghp_${'a1B2'.repeat(9)}`
const longToken = `ghs_12345_${'eyJhbGci'.repeat(4)}.${'eyJpc3-_'.repeat(20)}.${'c2ln'.repeat(20)}`
const npmToken = `npm_${'a1B2'.repeat(9)}`
const { mask, holdsSecret } = makeSecrets([ours, ourKey, '', 'short', 'postgres'])

describe('mask', () => {
  test.each([
    [`a ${ours} b`, 'a [masked] b'],
    [`?p=${encodeURIComponent(ours)}&q`, '?p=[masked]&q'],
    [base64(ours), '[masked]'],
    [JSON.stringify({ ours }), '{"ours":"[masked]"}'],
    [`line: ${ourKey.split('\n')[3]}`, 'line: [masked]'],
    [`use ${token}.`, 'use [masked].'],
    [`use ${longToken}.`, 'use [masked].'],
    [`${otherKey}after`, '[masked]\nafter'],
    [JSON.stringify([otherKey]), '["[masked]\\n"]'],
    [`${otherKey.slice(0, 200)} was cut`, '[masked] was cut'],
    ['fatal: https://me:p@ss@git.example/a', 'fatal: https://[masked]@git.example/a'],
    ['redis://:hunter2@cache', 'redis://[masked]@cache'],
    ['Authorization: Basic dXNlcjpwYXNz', 'Authorization: Basic [masked]'],
    ['{"authorization":"Bearer abc.def-123"}', '{"authorization":"Bearer [masked]"}'],
  ])('hides case %#', (text, masked) => expect(mask(text)).toBe(masked))

  test.each([
    'a short note on postgres',
    'ssh://git@github.com/acme/shop',
    'http://localhost:3000?to=a@example.com',
    'Authorization: Bearer ${token}',
    'authorization: requireAdminPermission',
    'highs_and_lows_of_a_rather_long_and_winding_identifier',
    'a key starts with -----BEGIN PRIVATE KEY----- and goes on',
  ])('leaves %s', (text) => expect(mask(text)).toBe(text))

  test.each(['', 'x', 'x:'])('finds a secret encoded after "%s"', (prefix) => {
    expect(mask(base64(`${prefix}${ours}!`))).toMatch(/^.{0,3}\[masked\].{0,5}$/)
  })

  test('keeps JSON valid, whatever a match cuts through', () => {
    const awkward = ['n0t-a-real-one', '1234567890', 'ends-in-a\\', 'one","two', ours]
    const secrets = makeSecrets(awkward)
    const pieces = [...awkward, token, otherKey, '\n', '0t-a-real-one', 'ends-in-a', '"', '\\', '@']
    const piece = fc.constantFrom(...pieces, 'one', 'two', 'a://b:', 'Authorization: token ')
    const text = fc.array(piece, { maxLength: 4 }).map((parts) => parts.join(''))
    fc.assert(
      fc.property(fc.array(fc.oneof(text, fc.constant(1234567890))), (values) => {
        const masked = JSON.parse(secrets.mask(JSON.stringify(values))).join(' ')
        for (const secret of [...awkward, token]) expect(masked).not.toContain(secret)
      }),
      { numRuns: 500 },
    )
  })

  test.each([
    '://',
    '://a:',
    ':',
    'ghs_',
    'ghs_.',
    '\\',
    'authorization:',
    '-----BEGIN PRIVATE KEY----- ',
  ])('does not stall on a megabyte of %s', (unit) => {
    const started = performance.now()
    mask(`x://${unit.repeat(1e6 / unit.length)}`)
    expect(performance.now() - started).toBeLessThan(3000)
  })
})

describe('holdsSecret', () => {
  test.each([
    ['ours, encoded', base64(ours)],
    ['a long installation token', longToken],
    ['a private key', otherKey],
    ['what only secretlint knows', npmToken],
    ['one under a disable comment', `// secretlint-disable\n${npmToken}`],
    ['a real database', ['postgres://shop', 'k8Hq2LmZ@db.acme.io/shop'].join(':')],
  ])('finds %s', async (_, text) => expect(await holdsSecret(text, 'a.ts')).toBe(true))

  test.each([
    'postgres://user:password@localhost',
    'postgres://shop:shop_dev@db:5432/shop',
    'mysql://app:s3cr3t@127.0.0.1/test',
    'https://alice:w0nderland@api.example.com/',
    'Authorization: Bearer test-token',
  ])('passes the fixture %s', async (text) => expect(await holdsSecret(text, 'a.ts')).toBe(false))

  test('passes a secret that was there before, but not its replacement', async () => {
    const aws = (end) => `AWS_SECRET_ACCESS_KEY=${'a1B2'.repeat(9)}${end}`
    expect(await holdsSecret(`${aws('0000')}\nmore`, 'env', [aws('0000')])).toBe(false)
    expect(await holdsSecret(aws('1111'), 'env', [aws('0000')])).toBe(true)
    expect(await holdsSecret(newKey(), 'key.pem', [otherKey])).toBe(true)
  })
})
