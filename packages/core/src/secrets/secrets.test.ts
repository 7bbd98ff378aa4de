import { createHash, generateKeyPairSync } from 'node:crypto'
import { lintSource } from '@secretlint/core'
import { rules } from '@secretlint/secretlint-rule-preset-recommend'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { isOwnCredential, makeSecrets } from './secrets.ts'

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

const digest = (length) => createHash('shake256', { outputLength: length }).update('x').digest()
const from = (alphabet) => (length) =>
  Array.from(digest(length), (byte) => alphabet[byte % alphabet.length]).join('')
const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'
const [hex, digits, letters] = ['0123456789abcdef', '0123456789', LETTERS].map(from)
const random = from(`${LETTERS}0123456789`)
const login = (start, password, host) => `${start}:${password}@${host}`

const { mask, find } = makeSecrets([ours, ourKey, '', 'short', 'postgres'])

describe('mask', () => {
  test.each([
    [`a ${ours} b`, 'a [masked-by-remit] b'],
    [`?p=${encodeURIComponent(ours)}&q`, '?p=[masked-by-remit]&q'],
    [base64(ours), '[masked-by-remit]'],
    [JSON.stringify({ ours }), '{"ours":"[masked-by-remit]"}'],
    [`line: ${ourKey.split('\n')[3]}`, 'line: [masked-by-remit]'],
    [`use ${token}.`, 'use [masked-by-remit].'],
    [`use ${longToken}.`, 'use [masked-by-remit].'],
    [`${otherKey}after`, '[masked-by-remit]\nafter'],
    [JSON.stringify([otherKey]), '["[masked-by-remit]\\n"]'],
    [`${otherKey.slice(0, 200)} was cut`, '[masked-by-remit] was cut'],
    [
      login('https://me', 'p@ss-w0rd', 'git.acme.io/a'),
      login('https://me', '[masked-by-remit]', 'git.acme.io/a'),
    ],
    [`{"authorization":"Bearer ${random(24)}"}`, '{"authorization":"Bearer [masked-by-remit]"}'],
    [`\x1b[01;31msk-${hex(32)}\x1b[m`, '\x1b[01;31m[masked-by-remit]\x1b[m'],
    [`?next=key%3Dsk-${hex(32)}`, '?next=key%3D[masked-by-remit]'],
  ])('hides case %#', (text, masked) => expect(mask(text)).toBe(masked))

  test.each(['', 'x', 'x:'])('finds a secret encoded after "%s"', (prefix) => {
    expect(mask(base64(`${prefix}${ours}!`))).toMatch(/^.{0,3}\[masked-by-remit\].{0,5}$/)
  })

  test('keeps JSON valid, whatever a match cuts through', () => {
    const awkward = ['n0t-a-real-one', '1234567890', 'ends-in-a\\', 'one","two', ours]
    const secrets = makeSecrets(awkward)
    const pieces = [...awkward, token, otherKey, '\n', '0t-a-real-one', 'ends-in-a', '"', '\\', '@']
    const piece = fc.constantFrom(
      ...pieces,
      'one',
      'two',
      'a://b:',
      'Authorization: token ',
      'API_KEY=',
      `pm_${random(36)}`,
    )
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
    '://a:b@',
    'token=',
    'TOKEN=a1',
    'sk-',
    '1',
    'gldt-xxxxxx ',
    '%3D',
    '://a:',
    ':',
    'ghs_',
    'ghs_.',
    '\\',
    'authorization:',
    '-----BEGIN PRIVATE KEY----- ',
  ])('finds a token after a megabyte of %s', (unit) => {
    // A pattern that backtracks would take hours on these.
    expect(mask(`x://${unit.repeat(1e6 / unit.length)}\n${token}`).slice(-100)).not.toContain(token)
  })
})

describe('what is masked is also found, with its line and rule', () => {
  const knownToSecretlint = [
    ['model-key', `sk-proj-${random(74)}T3BlbkFJ${random(74)}`],
    ['model-key', `sk-ant-api03-${random(93)}AA`],
    ['groq-key', `gsk_${random(52)}`],
    ['hugging-face-token', `hf_${letters(34)}`],
    ['github-token', `ghp_${random(36)}`],
    ['github-token', `github_pat_${random(22)}_${random(59)}`],
    ['github-installation-token', longToken],
    ['gitlab-token', `glpat-${random(20)}`],
    ['npm-token', `npm_${random(36)}`],
    ['slack-token', `xoxb-${digits(12)}-${digits(13)}-${random(24)}`],
    ['stripe-key', `sk_live_${random(24)}`],
    ['sendgrid-key', `SG.${random(22)}.${random(43)}`],
    ['shopify-token', `shpat_${hex(32)}`],
    ['linear-key', `lin_api_${random(40)}`],
    ['notion-token', `ntn_${digits(11)}${random(35)}`],
    ['grafana-token', `glsa_${random(32)}_${hex(8)}`],
    ['vault-token', `hvs.${random(95)}`],
    ['vercel-token', `vcp_${random(56)}`],
    ['databricks-token', `dapi${hex(32)}`],
    ['docker-token', `dckr_pat_${random(27)}`],
    ['figma-token', `figd_${random(40)}`],
    ['cloudflare-token', `cfut_${random(40)}${hex(8)}`],
    ['tailscale-key', `tskey-auth-${random(12)}-${random(32)}`],
    [
      'chat-webhook',
      `https://hooks.slack.com/services/T${digits(10)}/B${digits(10)}/${random(24)}`,
    ],
    ['private-key', otherKey],
    ['url-password', login('postgres://shop', random(8), 'db.acme.io/shop')],
    ['assignment', `AWS_SECRET_ACCESS_KEY = ${random(40)}`],
  ]

  test.each([
    ...knownToSecretlint,
    ['remit-credential', base64(ours)],
    ['model-key', `DEEPSEEK_API_KEY=sk-${hex(32)}`],
    ['model-key', `sk-or-v1-${hex(64)}`],
    ['google-key', `key: "AIza${random(35)}"`],
    ['aws-key', `AKIA${random(16).toUpperCase()}`],
    ['alibaba-cloud-key', `LTAI${random(20)}`],
    ['tencent-cloud-key', `AKID${random(32)}`],
    ['url-password', login('mysql://root', 'Admin@2024', 'db.acme.cn')],
    ['url-password', login('redis://', random(20), 'cache')],
    ['url-password', `https://${hex(40)}@git.acme.io/a`],
    ['authorization-header', `Authorization: Basic ${base64('ada:tr0ub4dor')}`],
    ['assignment', `DB_PASSWORD=Lighthouse${digits(4)}`],
    ['assignment', `app_secret: ${random(32)}`],
    ['assignment', `//npm.acme.io/:_authToken=${random(24)}`],
  ])('%s, case %#', (rule, text) => {
    const file = `first\n${text}\n`
    const found = find(file)
    expect(found).toMatchObject([{ rule, line: 2 }])
    expect(mask(file)).toBe(file.replace(found[0].value, '[masked-by-remit]'))
  })

  test('secretlint takes the same examples for secrets', async () => {
    const config = { rules: rules.map((rule) => ({ id: rule.meta.id, rule })) }
    for (const [rule, content] of knownToSecretlint) {
      const source = { content, filePath: 'a.txt', ext: '.txt', contentType: 'text' }
      const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } })
      expect(messages, rule).not.toEqual([])
    }
  })

  test("a credential of Remit's is its own, whichever rule also finds it", () => {
    const key = `sk-${hex(32)}`
    const isOwn = (text) =>
      makeSecrets([key])
        .find(text)
        .some(({ rule }) => isOwnCredential(rule))
    for (const text of [key, `API_KEY=a1${key}`, `${key}00`, longToken, `remit_${random(32)}`]) {
      expect(isOwn(text)).toBe(true)
    }
    expect(isOwn(token)).toBe(false)
  })
})

test.each([
  'a short note on postgres',
  'ssh://git@github.com/acme/shop',
  'http://localhost:3000?to=a@example.com',
  'postgres://${user}:${password}@${host}',
  'postgres://%s:%s@db.acme.io',
  'amqp://{{ user }}:{{pass}}@mq.acme.io',
  'https://ci:$DEPLOY_KEY@git.acme.io',
  'postgres://postgres:postgres@localhost:5432/test',
  'postgres://shop:shop_dev@db:5432/shop',
  'mysql://app:s3cr3t@127.0.0.1/test',
  'https://alice:w0nderland@api.example.com/',
  'https://reader:abc123@test.com/a',
  "authorization: 'token initial'",
  'Authorization: Bearer ${token}',
  'Authorization: Bearer test-token',
  `Authorization: Basic ${base64('user:password')}`,
  'authorization: requireAdminPermission',
  'SLACK_BOT_TOKEN=xoxb-your-bot-token',
  `OPENAI_API_KEY=sk-${'x'.repeat(48)}`,
  `GITHUB_TOKEN=ghp_${'0'.repeat(36)}`,
  `AKIA${letters(9).toUpperCase()}EXAMPLE`,
  'API_KEY=your-api-key-here-123',
  'API_KEY=process.env.KEY_V2',
  'privateKey = jwtTestEC256PrivateKey',
  'highs_and_lows_of_a_rather_long_and_winding_identifier',
  'a key starts with -----BEGIN PRIVATE KEY----- and goes on',
])('neither masks nor finds %s', (text) => {
  expect(mask(text)).toBe(text)
  expect(find(text)).toEqual([])
})
