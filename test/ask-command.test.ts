import { once } from 'node:events'
import { readdir, readFile, writeFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { call, play, say, stall, startModel } from '@remit/simulator'
import { expect, test } from 'vitest'
import { git, makeLocalRepository } from './support/local-repository.ts'
import { makeDataDir, remit } from './support/remit-process.ts'
import { bash, opens, submit } from './support/scripts.ts'
import { until } from './support/until.ts'
import { useWorld } from './support/world.ts'

const world = useWorld()

const FIX = bash('echo fixed > app.txt')
const idIn = ({ stderr }) => /Following request (\w+)/.exec(stderr)[1]

test.concurrent('with only a model key, leaves a branch and touches nothing else', async ({
  onTestFinished,
}) => {
  await using dataDir = await makeDataDir()
  await using local = await makeLocalRepository()
  const model = await startModel({ judge: opens(), agent: play(FIX, submit()) })
  onTestFinished(() => model.close())
  await writeFile(join(local.path, 'app.txt'), 'my own edit\n')
  const untouched = () =>
    Promise.all(['app.txt', '.git/index', '.git/HEAD'].map((it) => readFile(join(local.path, it))))
  const before = await untouched()

  const { exitCode, stdout, stderr } = await remit(
    ['ask', 'fix it', '--repo', join(local.path, 'src'), '--profile', 'small-change'].concat(
      ['--prepare', 'test -f src/notes.txt'],
      ['--verify', 'grep -q fixed app.txt'],
    ),
    { REMIT_DATA_DIR: dataDir.path, DEEPSEEK_API_KEY: model.apiKey, DEEPSEEK_BASE_URL: model.url },
  )
  expect(stderr).toMatch(/Uncommitted changes are not included[^]*small-change[^]*bash echo fixed/)
  expect(stdout).toMatch(/It is fixed\.[^]*grep -q fixed/)
  expect(stderr).toMatch(/Installing the dependencies[^]*submit .*\n.*running the tests/)
  expect(stdout).toMatch(/\nThe change passed verification\.$/)
  expect(exitCode).toBe(0)
  const branch = /new branch (\S+)\.\n/.exec(stdout)[1]
  expect(stdout).toContain(`git -C '${local.path}' diff HEAD...${branch}`)
  expect(await git(local.path, ['show', `${branch}:app.txt`])).toBe('fixed')
  expect(await git(local.path, ['rev-list', '--count', branch])).toBe('3')
  expect(await untouched()).toEqual(before)
  expect(JSON.stringify(model.requests)).not.toContain(local.parent)
  for (const kept of ['uploads', 'mirrors', 'checkouts']) {
    expect(await readdir(join(dataDir.path, kept))).toEqual([])
  }
  expect(await readdir(dataDir.path)).not.toContain('url')
})

test.concurrent('waits for an answer, and says when the change fails verify', async () => {
  await using local = await makeLocalRepository()
  const question = call('ask', { question: 'Which one?' })
  const shop = await world.repository({ agent: play(question, FIX, submit(), submit()) })
  const repo = ['--repo', local.path]
  const asked = await world.cli('ask', `as in ${shop.fullName}`, ...repo, '--verify', 'false')
  expect(asked).toMatchObject({ exitCode: 2, stdout: expect.stringContaining('Which one?') })
  expect(asked.stderr).toContain(`remit ask --resume ${idIn(asked)} "YOUR ANSWER"`)

  const done = await world.cli('ask', '--resume', idIn(asked), 'the first')
  expect(done).toMatchObject({ exitCode: 3, stdout: expect.stringContaining('new branch') })
  expect(done.stdout).toMatch(/\nThe change FAILED verification\.$/)
  expect(shop.agentCalls().at(-1).text).toContain('the first')
})

test.concurrent('prints an answer from the Remit at REMIT_URL, and makes no branch', async () => {
  await using local = await makeLocalRepository()
  const shop = await world.repository({ agent: play(say('It is \u001B[2Jbroken.')) })
  const env = {
    REMIT_DATA_DIR: local.parent,
    REMIT_URL: world.remit.url,
    REMIT_TOKEN: world.remit.token,
  }
  const answered = await remit(['ask', `is ${shop.fullName} well?`, '--repo', local.path], env)
  expect(answered).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('\uFFFD[2Jbroken'),
  })
  expect(await git(local.path, ['branch'])).toBe('* main')
})

test.concurrent("stops at Ctrl-C, and goes on to a pull request in one of the Policy's repositories", async () => {
  const shop = await world.repository({ agent: () => stall() })
  const asking = world.cli('ask', 'fix it', '--repo', shop.fullName)
  await until(() => shop.agentCalls().length > 0)
  process.kill(asking.pid, 'SIGINT')
  expect((await asking).exitCode).toBe(130)
  const { stdout: told, stderr: hinted } = await asking
  expect(`${told}${hinted}`.match(/remit ask --resume/g)).toHaveLength(1)
  await shop.ticket('stopped')

  shop.script.agent = play(FIX, submit())
  const { exitCode, stdout } = await world.cli('ask', '--resume', idIn(await asking), 'continue')
  expect(exitCode).toBe(0)
  expect(stdout).toContain((await shop.ticket('review')).pullRequest.url)
})

test.concurrent('takes only a repository that the Policy names, or an upload', async () => {
  const asking = world.api('/asks', 'POST', { repository: 'acme/unnamed', request: 'Fix it.' })
  await expect(asking).rejects.toThrow('The Policy does not name acme/unnamed')
})

/** Its hooks' tool is installed by `prepare`, and cannot be set up without this host. */
async function withHooksThatNeed(local, host) {
  await local.commit({
    '.gitignore': 'node_modules\n',
    '.pre-commit-config.yaml': 'repos: []\n',
    tool: `#!/bin/sh\n[ "$1" != install-hooks ] || curl -fsS --noproxy '' http://${host}/\n`,
  })
  return [
    '--repo',
    local.path,
    '--verify',
    'true',
    '--prepare',
    'install -D tool node_modules/.bin/pre-commit',
  ]
}

test.concurrent('warns briefly of hooks that cannot run, as the doctor does, and its advice works', async () => {
  await using server = createServer((_request, response) => response.end())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const host = `127.0.0.1:${server.address().port}`
  await using local = await makeLocalRepository()
  const options = await withHooksThatNeed(local, host)
  const shop = await world.repository({ agent: play(FIX, submit()) })
  const ask = (...more) => world.cli('ask', `as in ${shop.fullName}`, ...options, ...more)
  const doctor = (...more) => world.cli('doctor', ...options, ...more)

  const [warned, checked] = await Promise.all([ask(), doctor()])
  for (const { stdout } of [warned, checked]) {
    const lines = stdout.split('\n').filter((line) => line.includes(host))
    expect(lines).toEqual([expect.stringMatching(`--set hosts=${host}.*--set hooks=off`)])
  }
  expect(warned.stdout).not.toMatch(/Policy|```/)
  expect(checked.stdout).toMatch(/! hooks: pre-commit could not be set up[^]*gave a warning/)

  for (const setting of [`hosts=${host}`, 'hooks=off']) {
    const done = await ask('--set', setting)
    expect(done).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('new branch') })
    expect(done.stdout).not.toMatch(/hooks|reach/)
  }
  expect((await doctor('--set', `hosts=${host}`)).stdout).toContain('✓ hooks: pre-commit is set up')
})

test.concurrent('takes settings only from an admin, and only for a local repository', async () => {
  await using local = await makeLocalRepository()
  const { secret: token } = await world.api('/tokens', 'POST', {
    name: 'local-member',
    role: 'member',
  })
  const env = { REMIT_DATA_DIR: local.parent, REMIT_URL: world.remit.url, REMIT_TOKEN: token }
  const ask = (repo) => remit(['ask', 'fix it', '--repo', repo, '--set', 'hosts=a.invalid'], env)
  expect(await ask(local.path)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('admin'),
  })
  expect((await ask('acme/shop')).stderr).toContain('are for a local repository')
  const misspelt = await world.cli('ask', 'fix it', '--repo', local.path, '--set', 'hook=off')
  expect(misspelt).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('no setting hook;'),
  })
})

test.concurrent('says why the judge failed, and gives one command that goes on from any directory', async () => {
  await using local = await makeLocalRepository()
  const shop = await world.repository({ judge: () => 'Let me think.', agent: play(FIX, submit()) })
  const failed = await world.cli('ask', `as in ${shop.fullName}`, '--repo', local.path)
  expect(failed.stderr).toMatch(/not one complete JSON object\..*judge\.model/)
  const commands = `${failed.stdout}\n${failed.stderr}`.match(/(?<=remit )ask --resume [^`\n]*/g)
  expect(commands).toHaveLength(1)

  shop.script.judge = opens()
  expect(await world.cli(...commands[0].split(' '))).toMatchObject({ exitCode: 0 })
  expect(await git(local.path, ['branch'])).toContain('remit/')
})
