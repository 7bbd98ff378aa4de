import { once } from 'node:events'
import { readFile, writeFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { play, say, startModel } from '@remit/simulator'
import { afterAll, expect, test } from 'vitest'
import { makeDataDir, remit } from './support/remit-process.ts'
import { bash, HEALTHY_MODEL } from './support/scripts.ts'
import { until } from './support/until.ts'
import { useWorld } from './support/world.ts'

/** It has no shape that a scanner knows, so only its declaration can get it masked. */
const PHRASE = 'plain words nobody would flag'

const received = []
const gitDirectories = new Map()
const server = createServer(async (request, response) => {
  if (request.method === 'POST') received.push(await json(request))
  response.end(gitDirectories.get(request.url.slice(1)))
})
await once(server.listen(0, '127.0.0.1'), 'listening')
afterAll(() => void server.close())

const url = `http://127.0.0.1:${server.address().port}`
const env = {
  NODE_OPTIONS: `--import=${import.meta.resolve('./support/pager.ts')}`,
  REMIT_PAGER_URL: url,
  REMIT_PAGER_PHRASE: PHRASE,
}
const world = useWorld({ env, policy: { people: { ada: { pager: 'p1' } } } })

test.concurrent('a request from a new Source, about a new Forge, is answered with its secret masked', async () => {
  // GitHub has a repository of the same name, without the file.
  const shop = await world.repository({
    agent: play(bash('cat where.txt'), say(`${url} takes ${PHRASE}.`)),
  })
  const repository = `pager:${shop.fullName}`
  const files = { 'where.txt': 'On the pager.\n' }
  const { gitDirectory } = await world.github.createRepository('other/files', { files })
  gitDirectories.set(repository, gitDirectory)
  world.policy.repositories[repository] = {}
  world.policy.pager = { repository }
  await world.applyPolicy()

  const response = await fetch(`${world.remit.url}/webhooks/pager`, {
    method: 'POST',
    headers: { authorization: PHRASE },
    body: JSON.stringify({ id: 'a1', from: 'p1', text: `What does "${PHRASE}" open?` }),
  })
  expect(response.status).toBe(202)

  const reply = await until(() => received.find(({ notice }) => notice.type === 'answer'))
  expect(reply).toMatchObject({ to: 'a1', notice: { text: `${url} takes [masked-by-remit].` } })
  expect(shop.agentCalls()[0].text).toContain('What does "[masked-by-remit]" open?')
  expect(shop.agentCalls()[1].text).toContain('On the pager.')
  expect(world.github.requests.filter(({ path }) => path.includes('pager'))).toEqual([])
  expect(JSON.stringify([world.model.requests, received])).not.toContain(PHRASE)

  const [{ id }] = await world.api('/tickets')
  const { mandates } = await world.api(`/tickets/${id}`)
  expect(mandates[0].scope.protect).toContain('.pager/**')
  expect(await world.sql`select account from daily_spend`).toContainEqual({ account: 'person:ada' })
  const { policy } = await world.api('/policy')
  expect(policy.pager).toEqual({ repository })
  expect(policy).not.toHaveProperty('parts')
})

test.concurrent("its part of the Policy is checked like Remit's own", async () => {
  await using dir = await makeDataDir()
  const file = join(dir.path, 'policy.yaml')
  await writeFile(file, 'pager:\n  repositry: a/b\npeople:\n  ada: { pager: ada }\n')
  expect((await remit(['policy', 'check', file], env)).stdout).toMatch(
    /:2: pager.repositry: .*did you mean repository\?\n.*:4: people.ada.pager: a pager id is p/,
  )
  await expect(world.api('/policy', 'PUT', { yaml: 'pager: { repository: a/b }' })).rejects.toThrow(
    'pager.repository: add it to repositories first',
  )
})

test.concurrent('`init` runs its step and its check, and saves its variables', async () => {
  await using dir = await makeDataDir()
  await using model = await startOwnModel()
  const { stdout, exitCode } = await remit(['init', '--pager-phrase', PHRASE], {
    ...env,
    REMIT_PAGER_PHRASE: undefined,
    REMIT_DATA_DIR: dir.path,
    REMIT_DATABASE_URL: world.env.REMIT_DATABASE_URL,
    DEEPSEEK_BASE_URL: model.url,
    DEEPSEEK_API_KEY: model.apiKey,
  })
  expect(exitCode).toBe(0)
  expect(stdout).toContain(`pager: ${url} takes [masked-by-remit].`)
  expect(await readFile(join(dir.path, 'env'), 'utf8')).toContain(
    `REMIT_PAGER_URL=${url}\nREMIT_PAGER_PHRASE='${PHRASE}'`,
  )
})

/** `init` makes calls to a model that are about no repository of the world's. */
async function startOwnModel() {
  const model = await startModel(HEALTHY_MODEL)
  return Object.assign(model, { [Symbol.asyncDispose]: () => model.close() })
}
