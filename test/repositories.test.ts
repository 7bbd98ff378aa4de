import { once } from 'node:events'
import { createServer } from 'node:http'
import { play, say } from '@remit/simulator'
import { expect, test } from 'vitest'
import { NODE } from '../apps/worker/src/sandbox/inside/paths.ts'
import { bash, submit } from './support/scripts.ts'
import { until } from './support/until.ts'
import { remitComments, said, useWorld } from './support/world.ts'

const price = { input: 1, cachedInput: 1, output: 2 }
const world = useWorld({
  policy: {
    model: 'plain',
    models: { plain: { price }, seeing: { price, api: 'openai', images: true } },
  },
})

const PNG = Buffer.from('\u0089PNG\r\n\u001A\npicture', 'latin1')

test.concurrent('a branch that was red already is not blamed on the change', async () => {
  const repository = await world.repository({
    policy: { verify: [{ run: 'test -e missing' }, { run: 'exit 9', paths: ['other/**'] }] },
    agent: play(bash('echo fixed > app.txt'), submit(), submit()),
  })

  const result = await said(await repository.ask(), 'I opened')

  expect(result).toMatch(/failed:\*\* `test -e missing`[^]*also fails without.*may add one/)
  expect(repository.agentCalls().at(-1).toolResults[1]).toContain('also fails without your change')
  expect(repository.pullRequests[0].draft).toBe(true)
})

test.concurrent('nothing is claimed of a base that cannot be prepared', async () => {
  const repository = await world.repository({
    policy: { prepare: 'grep -q fixed app.txt', verify: 'false' },
    agent: play(bash('echo fixed > app.txt'), submit(), submit()),
  })

  const result = await said(await repository.ask(), 'I opened')

  expect(result).toContain('failed:** `false`')
  expect(result).not.toContain('without this change')
})

test.concurrent('a follow-up that breaks verify returns a ready pull request to draft', async () => {
  const repository = await world.repository({
    policy: { verify: 'test ! -e bug' },
    agent: play(bash('echo fixed > app.txt'), submit(), bash('touch bug'), submit(), submit()),
  })
  await said(await repository.ask(), 'I opened')
  const [pull] = repository.pullRequests
  await repository.reportCheck(pull.head)
  await until(() => !pull.draft)

  await pull.comment('alice', '@remit one more thing')

  expect(await said(pull, 'Verification failed')).toContain('It passes without this change.')
  expect(pull.draft).toBe(true)
})

test.concurrent('the agent has its env and hosts, and hears of a dead service; people, of a blocked host', async () => {
  await using server = createServer((_request, response) => response.end('reached\n'))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const host = `127.0.0.1:${server.address().port}`
  const get = `http.get(process.env.API, { agent: false }, (r) => r.pipe(process.stdout))`
  const repository = await world.repository({
    policy: {
      hosts: [host],
      env: { API: `http://${host}/` },
      services: { cache: { run: 'echo no room; exit 3', ready: 'false' } },
    },
    agent: play(bash(`git ls-remote https://cdn.invalid/x; node -e '${get}'`), say('Done.')),
  })

  const notice = await said(await repository.ask(), 'not allowed to reach `cdn.invalid`')

  expect(notice).toContain(`hosts: ["${host}", "cdn.invalid"]`)
  expect(repository.agentCalls().at(-1).text).toMatch(/cache ended with 3[^]*no room[^]*reached\n/)
})

test.concurrent('tests that use Node’s own fetch get the proxy, which names the host that it blocked', async () => {
  const repository = await world.repository({
    policy: { verify: `${NODE} -e 'await fetch("https://cdn.invalid")'` },
    agent: play(bash('echo fixed >app.txt'), submit(), submit()),
  })

  expect(await said(await repository.ask(), 'not allowed to reach')).toContain(
    'hosts: ["cdn.invalid"]',
  )
})

test.concurrent('a screenshot reaches a model that takes images', async () => {
  const repository = await world.repository({
    profile: { model: 'seeing' },
    agent: play(say('I see it.')),
  })
  const body = `<img width="9" src="${world.github.upload(PNG)}" />`
  const issue = await repository.openIssue('alice', { title: 'It looks wrong', body })

  await issue.comment('alice', '@remit what is this?')

  await said(issue, 'I see it.')
  const [{ body: sent }] = repository.agentCalls()
  expect(sent.messages.flatMap(({ content }) => content)).toContainEqual({
    type: 'image_url',
    image_url: { url: `data:image/png;base64,${PNG.toString('base64')}` },
  })
  expect(sent).toHaveProperty('max_completion_tokens')
  expect(JSON.stringify(remitComments(issue).map((it) => it.body))).not.toContain('not seen')
})

test.concurrent('with a model that takes none, the requester is told so', async () => {
  const repository = await world.repository({ agent: play(say('Hard to say.')) })

  const issue = await repository.ask(`@remit what is this? ![shot](${world.github.upload(PNG)})`)

  await said(issue, 'I have not seen every attached image')
  await said(issue, 'Hard to say.')
  expect(JSON.stringify(repository.agentCalls()[0].body)).not.toContain('image_url')
})
