import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { mkdir, readdir, readFile, stat, writeFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { say, stall, startFeishu, startGitHub, startModel } from '@remit/simulator'
import { embeddedPostgresUrl } from '@remit/store'
import { afterAll, expect, test } from 'vitest'
import { makeLocalRepository } from './support/local-repository.ts'
import { createDatabase } from './support/postgres.ts'
import { launchRemit, makeDataDir, remit, startRemit } from './support/remit-process.ts'
import { argumentsOf, descendantsOf } from './support/processes.ts'
import { HEALTHY_MODEL } from './support/scripts.ts'
import { until } from './support/until.ts'

const [github, feishu, model] = await Promise.all([
  startGitHub(),
  startFeishu(),
  startModel(HEALTHY_MODEL),
])
afterAll(async () => {
  await Promise.all([github.close(), feishu.close(), model.close()])
  expect(github.violations).toEqual([])
})

const standIns = {
  DEEPSEEK_BASE_URL: model.url,
  REMIT_GITHUB_API_URL: github.url,
  REMIT_FEISHU_DOMAIN: feishu.url,
}

async function doctor(env) {
  const { stdout, exitCode } = await remit(['doctor', '--json'], env)
  return { exitCode, ...Object.fromEntries(JSON.parse(stdout).map((it) => [it.check, it])) }
}

test.concurrent('sets up by flags what the next start serves, and the doctor names a fix', async () => {
  await using dataDir = await makeDataDir()
  const env = { ...standIns, REMIT_DATA_DIR: dataDir.path }
  const file = join(dataDir.path, 'env')
  await writeFile(file, '# Ours\nREMIT_SLOTS=2\n')
  await github.createRepository('acme/shop')
  const app = feishu.credentials('long-connection')

  const done = await remit(
    [
      ['init', '--model-key', model.apiKey],
      ['--github-token', github.credentials('token').REMIT_GITHUB_TOKEN],
      ['--repo', 'acme/shop', '--verify', 'npm test'],
      ['--feishu-app-id', app.REMIT_FEISHU_APP_ID],
      ['--feishu-app-secret', app.REMIT_FEISHU_APP_SECRET],
    ].flat(),
    env,
  )
  expect(done).toMatchObject({ exitCode: 0, stderr: '' })
  expect(await readFile(file, 'utf8')).toMatch(/^# Ours\nREMIT_SLOTS=2\n/)
  expect((await stat(file)).mode & 0o777).toBe(0o600)

  await using service = await startRemit(env)
  expect((await service.api('/policy')).yaml).toBe(
    'repositories:\n  acme/shop:\n    verify: npm test\n',
  )
  await until(feishu.isConnected)

  feishu.scopes.delete('im:message:send_as_bot')
  const ok = { status: 'ok' }
  expect(await doctor(env)).toMatchObject({
    exitCode: 1,
    sandbox: ok,
    git: ok,
    database: ok,
    queue: ok,
    model: ok,
    'github acme/shop': ok,
    'feishu scopes': { status: 'failed', fix: expect.stringContaining('im:message:send_as_bot') },
  })
})

test.concurrent('makes one GitHub App, with webhooks, and saves no answer that is refused', async () => {
  await using dataDir = await makeDataDir()
  const env = {
    ...standIns,
    REMIT_DATA_DIR: dataDir.path,
    REMIT_DATABASE_URL: await createDatabase(),
  }
  await github.createRepository('initech/shop')
  await github.createRepository('initech/vault', { installed: false })
  const url = model.url.replace('http:', 'https:')
  const args = ['init', '--url', url, '--github-app', 'initech', '--github-webhooks']
  const repositories = ['--repo', 'initech/shop', 'initech/vault']
  const running = remit([...args, '--model-key', model.apiKey, ...repositories], env)
  let output = ''
  running.stdout.on('data', (chunk) => (output += chunk))

  const page = await until(() => /Open (\S+)\n/.exec(output)?.[1])
  const html = await (await fetch(page)).text()
  const [action, manifest] = [/action="(.*?)"/, /value="(.*?)"/].map((pattern) =>
    pattern.exec(html)[1].replaceAll('&quot;', '"'),
  )
  const follow = async (url, init = {}) =>
    (await fetch(url, { ...init, redirect: 'manual' })).headers.get('location')
  const back = await follow(action, { method: 'POST', body: new URLSearchParams({ manifest }) })
  expect((await fetch(back.replace('state=', 'state=0'))).status).toBe(400)
  expect(await follow(back)).toMatch(/\/apps\/remit\/installations\/new$/)
  expect(await running).toMatchObject({ exitCode: 0, stderr: '' })

  const [again, findings] = await Promise.all([remit(args, env), doctor(env)])
  const refused = await remit(['init', '--model-key', 'sk-not-the-key'], env)
  expect(again.exitCode).toBe(0)
  expect(github.manifests).toMatchObject([
    { organisation: 'initech', public: false, hook_attributes: { url: `${url}/webhooks/github` } },
  ])
  expect(refused).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('Fix: The key is wrong'),
  })
  const saved = await readFile(join(dataDir.path, 'env'), 'utf8')
  expect(saved).toContain(github.credentials('token').REMIT_GITHUB_WEBHOOK_SECRET)
  expect(saved).not.toContain('sk-not-the-key')
  expect(findings).toMatchObject({
    exitCode: 1,
    'github initech/shop': { status: 'ok' },
    'github initech/vault': { status: 'failed', fix: expect.stringContaining('install the App') },
  })
})

test.concurrent('init sets up another provider, and refuses a model that cannot do the work', async () => {
  await using dataDir = await makeDataDir()
  const env = { REMIT_DATA_DIR: dataDir.path, REMIT_DATABASE_URL: await createDatabase() }
  const init = (...flags) => remit(['init', '--model-key', model.apiKey, ...flags], env)
  const toolless = await startModel({ judge: () => ({}), agent: () => say('I cannot read files.') })
  await using cleanup = new AsyncDisposableStack()
  cleanup.defer(() => toolless.close())

  const own = ['--model-url', toolless.url, '--model-key', toolless.apiKey]
  const refused = await init('--provider', 'vllm', '--model', 'house', ...own)
  const done = await init('--provider', 'anthropic', '--model-url', model.url)
  expect(refused).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(
      /vllm\/house at .* no valid tool call[^]*--enable-auto-tool-choice/,
    ),
  })
  expect(done).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('Policy version 1 uses claude-sonnet-5'),
  })
  const asked = model.requests.filter(({ protocol }) => protocol === 'anthropic')
  expect(asked.map(({ kind, steps }) => [kind, steps])).toEqual([
    ['agent', 0],
    ['agent', 1],
    ['judge', 0],
  ])
  const saved = await readFile(join(dataDir.path, 'env'), 'utf8')
  expect(saved).toContain(`ANTHROPIC_BASE_URL=${model.url}\nANTHROPIC_API_KEY=${model.apiKey}`)
  expect(saved).not.toContain('VLLM')
})

test.concurrent('init says that a failing model was not saved, and a model is enough to start', async () => {
  await using dataDir = await makeDataDir()
  const env = {
    ...standIns,
    REMIT_DATA_DIR: dataDir.path,
    REMIT_DATABASE_URL: await createDatabase(),
  }
  await using wrong = createServer((_request, response) => response.writeHead(404).end())
  await once(wrong.listen(0, '127.0.0.1'), 'listening')
  const own = ['--model', 'vllm/house', '--model-url', `http://127.0.0.1:${wrong.address().port}`]
  const { stderr } = await remit(['init', '-y', ...own], env)
  expect(stderr).toMatch(/Nothing was saved.*--model-url/)
  expect(stderr).not.toMatch(/Policy|VLLM_/)

  await remit(['init', '-y', '--model-key', model.apiKey], env)
  await using service = await startRemit(env)
  await until(() => service.output().includes('REMIT_GITHUB_TOKEN'))
  expect(service.output()).toContain('It takes work in local repositories')
  expect(service.output()).not.toContain('Before it can take work')
})

test.concurrent('doctor works from a directory that its user cannot enter', async () => {
  await using dataDir = await makeDataDir()
  await using closed = await makeDataDir()
  const env = { REMIT_DATA_DIR: dataDir.path, REMIT_DATABASE_URL: await createDatabase() }
  const notAsRoot = ['bwrap', '--unshare-user', '--uid', '1000', '--dev-bind', '/', '/']
  const under = [...notAsRoot, 'sh', '-c', 'cd "$0" && chmod 600 . && exec "$@"', closed.path]

  const { stdout, stderr } = await launchRemit('doctor', env, { under }).exited

  expect(stdout).toMatch(/✓ sandbox.*\n✓ git/)
  expect(stderr).toContain('cannot enter the current directory')
})

test.concurrent('Ctrl-C in init, doctor or restore leaves no directory behind', async ({
  onTestFinished,
}) => {
  await using dir = await makeDataDir()
  const env = { REMIT_DATA_DIR: join(dir.path, 'data'), TMPDIR: join(dir.path, 'tmp') }
  await mkdir(env.TMPDIR)
  const silent = await startModel({ judge: stall, agent: stall })
  onTestFinished(() => silent.close())
  await using shop = await makeLocalRepository()
  await shop.commit({ Makefile: 'test:\n\tsleep 1234\n' })

  async function interrupt(args, isUnderWay) {
    const running = remit(args, env)
    await until(() => isUnderWay(running.pid))
    const socketDir = decodeURIComponent(
      new URL(await embeddedPostgresUrl(env.REMIT_DATA_DIR)).hostname,
    )
    running.kill('SIGINT')
    const { exitCode, stderr } = await running
    const names = [...(await readdir(env.TMPDIR)), ...(await readdir(env.REMIT_DATA_DIR))]
    return { exitCode, stderr, left: names.filter((name) => /doctor|probe/.test(name)), socketDir }
  }
  const runs = (program) => (pid) =>
    descendantsOf(pid).some((each) => argumentsOf(each).includes(program))
  const cancelled = { exitCode: 130, stderr: 'Cancelled.', left: [] }

  const model = ['--model-url', silent.url, '--model-key', silent.apiKey]
  const init = await interrupt(['init', ...model], () => silent.requests.length > 0)
  expect(existsSync(init.socketDir)).toBe(false)
  expect(init).toMatchObject(cancelled)
  expect(await interrupt(['doctor', '--repo', shop.path], runs('1234'))).toMatchObject(cancelled)
  expect(await interrupt(['restore', '-'], runs('cluster'))).toMatchObject(cancelled)
  expect(existsSync(init.socketDir)).toBe(false)
})

test.concurrent('doctor --live asks first, tries GitHub and Feishu, and cleans up', async ({
  onTestFinished,
}) => {
  await using dataDir = await makeDataDir()
  const ownFeishu = await startFeishu()
  onTestFinished(() => ownFeishu.close())
  const credentials = { ...github.credentials('app'), ...ownFeishu.credentials('long-connection') }
  const env = { ...credentials, REMIT_DATA_DIR: dataDir.path }
  env.REMIT_DATABASE_URL = await createDatabase()
  const scratch = await github.createRepository('acme/scratch', { files: { 'a.txt': 'a' } })
  const chat = ownFeishu.createGroup({ members: ['alice'] })
  const live = (...args) => remit(['doctor', '--live', 'Acme/Scratch', chat.id, ...args], env)

  const unconfirmed = await live()
  expect(unconfirmed.stderr).toMatch(/open an issue[^]*send a card[^]*add --yes/)
  expect([unconfirmed.exitCode, scratch.issues, chat.messages]).toEqual([1, [], []])

  const { stdout, exitCode } = await live('--yes')

  expect(stdout).not.toMatch(/✗|scratch|127\.0\.0\.1/i)
  expect(stdout).toMatch(/✓ have its signature verified[^]*✓ read the whole card back/)
  expect(exitCode).toBe(0)
  const [[issue], [pull]] = [scratch.issues, scratch.pullRequests]
  expect(issue.comments).toMatchObject([{ body: expect.stringContaining('Edited.') }])
  expect(pull).toMatchObject({ title: 'Remit live check, updated', draft: false, state: 'closed' })
  expect([issue.state, await scratch.branches()]).toEqual(['closed', ['main']])
  expect(chat.messages).toMatchObject([
    { text: expect.stringContaining('Updated'), isRecalled: true },
    { buttons: ['Answer'], isRecalled: true },
  ])
})

test.concurrent('doctor --live reports a failed step with no secret or name, and still cleans up', async ({
  onTestFinished,
}) => {
  const own = await startGitHub()
  onTestFinished(() => own.close())
  await using dataDir = await makeDataDir()
  const env = { ...own.credentials('token'), REMIT_DATA_DIR: dataDir.path }
  env.REMIT_DATABASE_URL = await createDatabase()
  const scratch = await own.createRepository('acme/hush', { files: { 'a.txt': 'a' } })
  const message = `No pulls in acme/hush for ${env.REMIT_GITHUB_TOKEN}`
  own.fail('POST /repos/{owner}/{repo}/pulls', { status: 422, message })

  const { stdout, exitCode } = await remit(['doctor', '--live', 'acme/hush', '--yes'], env)

  expect(stdout).toMatch(/✓ push a branch.*\n✗ open a pull request.*\n.*No pulls in … for /)
  expect(stdout).not.toMatch(new RegExp(`hush|${env.REMIT_GITHUB_TOKEN}`))
  expect([exitCode, scratch.issues[0].state, await scratch.branches()]).toEqual([
    1,
    'closed',
    ['main'],
  ])
})

test.concurrent('doctor --live cleans up after a Ctrl-C that comes twice, during a push', async ({
  onTestFinished,
}) => {
  const own = await startGitHub()
  onTestFinished(() => own.close())
  await using dataDir = await makeDataDir()
  const env = { ...own.credentials('token'), REMIT_DATA_DIR: dataDir.path }
  env.REMIT_DATABASE_URL = await createDatabase()
  const scratch = await own.createRepository('acme/halt', { files: { 'a.txt': 'a' } })
  const push = own.hold('git push')

  const doctor = remit(['doctor', '--live', 'acme/halt', '--yes'], env)
  await push.reached
  const noticed = Promise.race([once(doctor.stderr, 'data'), doctor])
  process.kill(doctor.pid, 'SIGINT')
  await noticed
  process.kill(doctor.pid, 'SIGINT')
  push.release()

  expect(await doctor).toMatchObject({ exitCode: 130 })
  expect([scratch.issues[0].state, await scratch.branches()]).toEqual(['closed', ['main']])
})
