import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import { feishu as integration } from '@remit/feishu'
import { startFeishu, startModel } from '@remit/simulator'
import { currentPolicy } from '@remit/store'
import { expect, onTestFinished, test } from 'vitest'
import { initFeishu } from '../../../../packages/feishu/src/set-up/init.ts'
import { parsePolicy } from '../../../../test/support/policy.ts'
import { createDatabase } from '../../../../test/support/postgres.ts'
import { makeDataDir } from '../../../../test/support/remit-process.ts'
import { HEALTHY_MODEL } from '../../../../test/support/scripts.ts'
import { connectStore } from '../database.ts'
import { keepingAnswers, unattended } from '../dialog.ts'
import { isRecentGit } from '../doctor/checks.ts'
import { parseSettings } from '../settings/settings.ts'
import { Cancelled } from '../terminal.ts'
import { askIntegration, variablesFor } from './init.ts'
import { askModels, withModel } from './models.ts'
import { repositoryNames, withRepositories } from './repositories.ts'

test.each([
  ['https://remit.example.com/', {}],
  ['http://remit.example.com', {}],
  ['http://localhost:8000', { REMIT_HOST: '127.0.0.1', REMIT_PORT: '8000' }],
  ['http://[::1]:8000', { REMIT_HOST: '::1', REMIT_PORT: '8000' }],
  ['http://build-box:7420', { REMIT_HOST: '0.0.0.0', REMIT_PORT: '7420' }],
])('listens where %s needs it to', (address, listening) => {
  expect(variablesFor(address)).toEqual({ REMIT_PUBLIC_URL: new URL(address).origin, ...listening })
})

test.each(['build-box:7420', 'ftp://a.example', 'https://a.example/remit', 'http://me@a.example'])(
  'refuses the address %s',
  (address) => expect(() => variablesFor(address)).toThrow('Give an address'),
)

test.each(['', '# Nothing\n', 'repositories:\n', 'repositories:\n  Acme/Shop:\n'])(
  'adds a repository to the Policy %j',
  (yaml) => {
    const { repositories } = parsePolicy(
      withRepositories(yaml, { 'acme/shop': { prepare: 'a: b' } }),
    )
    expect(repositories).toEqual({ 'acme/shop': expect.objectContaining({ prepare: 'a: b' }) })
  },
)

test('leaves the rest of a Policy as it was written', () => {
  const yaml = '# Ours\nmode: off\nrepositories:\n  acme/shop:\n    verify: make # slow\n'
  expect(withRepositories(yaml, { 'acme/shop': { verify: '' }, 'acme/api': {} })).toBe(
    `${yaml}  acme/api: {}\n`,
  )
})

test.each(['', '# Ours\nmodel: gpt-5.5\n', 'models: {}\n'])(
  'sets the model of the Policy %j',
  (yaml) => {
    const entry = { provider: 'ollama', price: { input: 0, cachedInput: 0, output: 0 } }
    const policy = parsePolicy(withModel(yaml, { name: 'qwen3:8b', entry }))
    expect(policy).toMatchObject({ judge: { model: 'qwen3:8b' }, models: { 'qwen3:8b': entry } })
  },
)

test('takes repositories by name or by address', () => {
  const typed = ['Acme/Shop, https://github.com/acme/api/', 'git@github.com:acme/web.git']
  expect(repositoryNames(typed)).toEqual(['acme/shop', 'acme/api', 'acme/web'])
})

test('tells a recent git from an old one', () => {
  expect(['2.9.5', '2.37.9', '2.38.0', '2.100.1'].map(isRecentGit)).toEqual([
    false,
    false,
    true,
    true,
  ])
})

test('makes a Feishu app by QR code, with the scopes that Remit needs', async () => {
  await using dataDir = await makeDataDir()
  const feishu = await startFeishu()
  onTestFinished(() => feishu.close())
  const credentials = feishu.credentials('long-connection')
  const said: string[] = []
  const setUp = {
    dialog: { ...unattended, say: (text) => void said.push(text) },
    options: { feishuQr: true },
    environment: { REMIT_DATA_DIR: dataDir.path, REMIT_FEISHU_DOMAIN: feishu.url },
    signal: new AbortController().signal,
  }

  const askFeishu = (setUp, register) =>
    askIntegration(setUp, { ...integration, init: { run: (it) => initFeishu(it, register) } })

  const refuse = () => Promise.reject({ code: 'access_denied', description: 'Declined' })
  await expect(askFeishu(setUp, refuse)).rejects.toThrow('Declined (access_denied)')

  await askFeishu(setUp, async ({ onQRCodeReady, addons }) => {
    onQRCodeReady({ url: `${feishu.url}/scan`, expireIn: 600 })
    feishu.scopes.clear()
    for (const scope of addons?.scopes?.tenant ?? []) feishu.scopes.add(scope)
    return {
      client_id: credentials.REMIT_FEISHU_APP_ID,
      client_secret: credentials.REMIT_FEISHU_APP_SECRET,
    }
  })
  expect(said.join('\n')).toMatch(/█[^]*\/scan[^]*Signed in[^]*All are granted/)
  expect(credentials).toMatchObject({
    ...parseEnv(await readFile(join(dataDir.path, 'env'), 'utf8')),
  })
  await askFeishu(setUp, refuse)
})

test('refuses a wrong answer at its question, and offers every answer again after a failed check', async () => {
  await using dataDir = await makeDataDir()
  const model = await startModel(HEALTHY_MODEL)
  onTestFinished(() => model.close())
  const environment = { REMIT_DATA_DIR: dataDir.path, REMIT_DATABASE_URL: await createDatabase() }
  const { signal } = new AbortController()
  await using database = await connectStore(parseSettings(environment), signal)
  // Once these are used up, the person only presses Enter.
  const typed = ['', 'house', '', '1,2', '1,0.5,2', '32k', '32768', 'gpu-box:8000', model.url]
  const providers = ['compatible']
  const keys = ['a-wrong-key', model.apiKey]
  const refused: string[] = []
  const failures: string[] = []
  const person = {
    attended: true,
    async text(_question, initial, problemWith) {
      for (;;) {
        const answer = typed.shift() ?? initial
        if (!problemWith?.(answer)) return answer
        if (refused.push(answer) > 10) throw new Cancelled()
      }
    },
    secret: async () => keys.shift(),
    choose: async (_question, choices) => providers.shift() ?? Object.keys(choices)[0],
    say(text, tone) {
      if (tone === 'failed' && failures.push(text) > 1) throw new Cancelled()
    },
  }

  await askModels(
    { dialog: keepingAnswers(person), options: {}, environment, signal },
    database.store,
  )

  expect(refused).toEqual(['', '', '1,2', '32k', 'gpu-box:8000'])
  expect(failures).toEqual([expect.stringContaining('The key is wrong')])
  expect((await currentPolicy(database.store)).policy.models['compatible/house']).toMatchObject({
    price: { input: 1, cachedInput: 0.5, output: 2 },
    contextTokens: 32_768,
  })
})
