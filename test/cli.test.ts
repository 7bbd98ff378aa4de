import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { call, play } from '@remit/simulator'
import { expect, test } from 'vitest'
import { makeDataDir, remit, startRemit } from './support/remit-process.ts'
import { until } from './support/until.ts'
import { opens } from './support/scripts.ts'
import { startWorld } from './support/world.ts'

test('starts with no credentials, says what to set, and keeps its Policy across restarts', async () => {
  await using dataDir = await makeDataDir()
  const env = { REMIT_DATA_DIR: dataDir.path }
  const file = join(dataDir.path, 'policy.yml')
  const first = 'repositories:\n  acme/shop: {}\nrules:\n  ours: { when: Always. }'
  await writeFile(file, first)
  {
    await using service = await startRemit(env, ['--policy', file])
    await until(() => service.output().includes('Set DEEPSEEK_API_KEY'))
    expect(service.output()).toMatch(/The Policy in the file removed:\n {2}- the default Rule /)
    const status = async (path, init) => (await fetch(service.url + path, init)).status
    expect(await status('/healthz')).toBe(200)
    expect(await status('/api/tickets')).toBe(401)
    expect(await status('/api/tickets', { headers: { authorization: 'Bearer no' } })).toBe(401)
    expect(await status('/webhooks/github', { method: 'POST', body: '{}' })).toBe(401)
  }
  expect((await remit(['tickets'], env)).stderr).toMatch(/Remit is not running.*`remit start`/)

  await using _again = await startRemit(env)
  await writeFile(file, 'repositories:\n  acme/shop:\n    verfy: npm test\n')
  const refused = await remit(['policy', 'apply', file], env)
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/line 3: .*verfy/) })
  expect((await remit(['policy', 'show'], env)).stdout).toBe(first)

  await writeFile(file, 'repositories:\n  acme/shop:\n    verify: npm test\n')
  expect((await remit(['policy', 'apply', file], env)).stdout).toContain('version 2 is now')
  const history = JSON.parse((await remit(['policy', 'history', '--json'], env)).stdout)
  expect(history.map(({ version }) => version)).toEqual([2, 1])
})

test('names a wrong setting', async () => {
  await using dataDir = await makeDataDir()
  await writeFile(join(dataDir.path, 'env'), '\uFEFFREMIT_SLOTS=many\r\n')
  const { exitCode, stderr } = await remit(['start'], { REMIT_DATA_DIR: dataDir.path })
  expect(exitCode).toBe(1)
  expect(stderr).toMatch(/^REMIT_SLOTS: /)
})

test('lists Triggers, Tickets and pending items, and keeps their text inert', async () => {
  await using world = await startWorld()
  const shop = await world.repository({
    judge: opens({ title: 'Fix \u001B[2Jit' }),
    agent: play(call('ask', { question: 'Which one?\u001B[2J' })),
  })
  await shop.ask('@remit fix \u001B[2Jit')
  const { id } = await shop.ticket('answer')
  async function run(...args) {
    const { stdout } = await world.cli(...args)
    expect(stdout).not.toContain('\u001B')
    return stdout
  }

  expect(await run('triggers')).toMatch(/alice +request +opened +1 +@remit fix \uFFFD\[2Jit/)
  expect(await run('tickets')).toMatch(/1 +waiting \(answer\) +acme\/shop-1 +\$0\.0/)
  expect(await run('tickets', String(id))).toMatch(
    /alice +change +\(default\) +write +\$2\.00[^]*asked/,
  )
  expect(await run('pending')).toMatch(/answer:1 +alice .*Which one\?/)
  expect(JSON.parse(await run('triggers', '--json', '--limit', '1'))).toHaveLength(1)
  expect(await world.cli('tickets', '99')).toMatchObject({
    exitCode: 1,
    stderr: 'There is no Ticket 99.',
  })
})
