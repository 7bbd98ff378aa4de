import { CSRF_HEADER, makeClient, ROLES, routes } from '@remit/api'
import { call, play, say } from '@remit/simulator'
import { beforeAll, expect, test } from 'vitest'
import { bindGroup, replied } from './support/chat.ts'
import { until } from './support/until.ts'
import { useWorld } from './support/world.ts'

const world = useWorld({ feishu: 'long-connection' })

const send = (path, init) => fetch(world.remit.url + path, init)
const bearer = (secret) => ({ authorization: `Bearer ${secret}` })
const clientOf = (token) => makeClient({ url: world.remit.url, token })
const createToken = async (name, fields) =>
  (await world.api('/tokens', 'POST', { name, ...fields })).secret
const statusOf = (answer) =>
  answer.then(
    () => 200,
    (error) => error.status,
  )

async function signIn(secret, headers = { [CSRF_HEADER]: '1' }) {
  const response = await send('/api/session', {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json' },
    body: JSON.stringify({ secret }),
  })
  const setCookie = response.headers.get('set-cookie')
  return { status: response.status, setCookie, cookie: setCookie?.split(';')[0] }
}

/** A repository with a question, a stranger's request and a Rule of its own. */
async function busyRepository(word) {
  const shop = await world.repository({ agent: play(call('ask', { question: `Is it ${word}?` })) })
  world.policy.rules = {
    ...world.policy.rules,
    [word]: { when: word, repositories: [shop.fullName] },
  }
  await world.applyPolicy()
  await shop.ask(`@remit fix the ${word} thing`)
  await shop.ask(`@remit leak the ${word} thing`, 'mallory')
  const ticket = await shop.ticket('answer')
  const item = await until(async () =>
    (await shop.pending()).find(({ kind }) => kind === 'stranger'),
  )
  const [note] = await world.sql`
    insert into notes (repository, text, author, place)
    select repository, title, 'alice', origin from tickets where id = ${ticket.id} returning id`
  return { shop, ticket, item, note, decision: item.id.split(':')[1] }
}

let ours, theirs, limited
beforeAll(async () => {
  ;[ours, theirs] = await Promise.all([busyRepository('shared'), busyRepository('classified')])
  limited = await createToken('limited', { repositories: [ours.shop.fullName] })
})

test.for(Object.entries(routes).filter(([, { role }]) => role !== 'anyone'))(
  '%s needs its role',
  async ([name, { role }]) => {
    const attempt = (token) =>
      statusOf(clientOf(token)(name, { params: new Proxy({}, { get: () => 1 }) }))
    expect(await attempt()).toBe(401)
    expect(await attempt('remit_wrong')).toBe(401)
    for (const lower of ROLES.slice(0, ROLES.indexOf(role))) {
      expect(await attempt(await createToken(crypto.randomUUID(), { role: lower }))).toBe(403)
    }
  },
)

/** For each route that a limited member may call: how to aim it at a repository. */
const ticket =
  (more) =>
  ({ ticket: { id } }) => ({ params: { id, ...more } })
const AIMS = {
  'GET /tickets/:id': ticket(),
  'GET /tickets/:id/steps': ticket(),
  'GET /tickets/:id/diff': ticket(),
  'GET /tickets/:id/diff/files': (at) => ({ ...ticket()(at), query: { ids: 'a' } }),
  'GET /tickets/:id/log': ticket(),
  'POST /tickets/:id/:command': ticket({ command: 'end' }),
  'POST /tickets/:id/messages': (at) => ({ ...ticket()(at), body: { text: 'Yes.' } }),
  'POST /pending/:id/:action': ({ item }) => ({ params: { id: item.id, action: 'dismiss' } }),
  'POST /decisions/:id/:command': ({ decision }) => ({
    params: { id: decision, command: 'wrong' },
  }),
  'DELETE /memory/:id': ({ note }) => ({ params: { id: note.id } }),
  'GET /explain': ({ item }) => ({ query: { trigger: item.url } }),
  'POST /trials': ({ shop }) => ({
    body: { repository: shop.fullName, profile: 'change', request: 'Go.' },
  }),
  'POST /asks': ({ shop }) => ({ body: { repository: shop.fullName, request: 'Go.' } }),
  'GET /asks/:id': ({ ask }) => ({ params: { id: ask } }),
  'POST /asks/:id/messages': ({ ask }) => ({ params: { id: ask }, body: { text: 'stop' } }),
}
const LISTS = [
  'tickets',
  'pending',
  'triggers',
  'decisions',
  'rules',
  'repositories',
  'memory',
  'report',
].map((name) => `GET /${name}`)
const OF_NO_REPOSITORY = /session|alerts|openapi|policy\/validate/

test.for(
  Object.entries(routes).filter(([name]) => !OF_NO_REPOSITORY.test(name) && name !== 'GET /events'),
)('%s keeps a limited token to its repositories', async ([name, { role, deploymentWide }]) => {
  const api = clientOf(limited)
  if (LISTS.includes(name)) {
    const [seen, all] = [await api(name), await clientOf(world.remit.token)(name)].map((rows) =>
      JSON.stringify(rows),
    )
    const foreign = new RegExp(`classified|${theirs.shop.fullName}\\b`)
    expect(all).toMatch(foreign)
    expect(seen).not.toMatch(foreign)
    expect(seen).toMatch(new RegExp(`shared|${ours.shop.fullName}\\b`))
    return
  }
  if (name.includes('/asks/')) {
    theirs.ask ??= (await world.api('/asks', 'POST', AIMS['POST /asks'](theirs).body)).id
  }
  const isClosed = role === 'admin' || deploymentWide
  const input = isClosed ? { params: new Proxy({}, { get: () => 1 }) } : AIMS[name](theirs)
  await expect(api(name, input)).rejects.toMatchObject({
    status: isClosed ? 403 : 404,
    message: expect.not.stringMatching(/^Route /),
  })
  if (name.startsWith('GET') && !isClosed && !name.includes('/asks/'))
    await api(name, AIMS[name](ours))
})

test('a stream tells only of what its token may see, and ends with it', async () => {
  const token = await createToken('watcher', { role: 'viewer', repositories: [ours.shop.fullName] })
  let heard = ''
  const stream = (await clientOf(token)('GET /events')).pipeThrough(new TextDecoderStream())
  const ended = stream.pipeTo(new WritableStream({ write: (text) => void (heard += text) }))
  await until(() => heard.includes('"all"'))

  for (const { ticket } of [theirs, ours]) await world.api(`/tickets/${ticket.id}/stop`, 'POST', {})
  await until(() => heard.includes(`"id":${ours.ticket.id}}`) && heard.includes('"pending"'))
  await world.api('/tokens/watcher', 'DELETE', {})
  await ended
  expect(heard).not.toContain(`"id":${theirs.ticket.id}}`)
  expect(heard).not.toContain('"status"')
})

test('the first start prints a link that signs in once, with a cookie that no other site can use', async () => {
  const code = await until(() => /#sign-in=(\S+)/.exec(world.remit.output())?.[1])
  expect(await statusOf(clientOf(code)('GET /session'))).toBe(401)
  expect((await signIn(code, {})).status).toBe(403)
  const { setCookie, cookie } = await signIn(code)
  expect(setCookie).toMatch(/HttpOnly.*SameSite=Strict/)
  expect((await signIn(code)).status).toBe(401)

  const session = (method, headers) =>
    send('/api/session', { method, headers: { cookie, ...headers } })
  expect(await (await session('GET')).json()).toEqual({
    id: 'local:owner',
    name: 'owner',
    role: 'admin',
    repositories: null,
  })
  expect((await session('DELETE')).status).toBe(403)
  expect((await session('DELETE', { [CSRF_HEADER]: '1' })).status).toBe(200)
  expect((await session('GET')).status).toBe(401)

  const { url } = await world.api('/session/link', 'POST', {})
  await world.sql`update sign_ins set expires_at = now() where kind = 'link'`
  expect((await signIn(url.split('=')[1])).status).toBe(401)
})

test('a token is stored hashed, names its Mandates, and takes its queued work with it when revoked', async () => {
  const token = (await world.cli('token', 'create', 'carol')).stdout
  const { cookie } = await signIn(token)
  expect(JSON.stringify(await world.sql`select * from tokens, sign_ins`)).not.toContain(token)
  const shop = await world.repository({ agent: play(say('Ran.')) })

  await world.api('/pause', 'PUT', { paused: true })
  const body = { repository: shop.fullName, profile: 'change', request: `Use ${token}.` }
  const { ticketId } = await clientOf(token)('POST /trials', { body })
  await world.cli('token', 'revoke', 'carol')
  await createToken('carol')
  await world.api('/pause', 'PUT', { paused: false })

  const { runs, mandates } = await until(async () => {
    const ticket = await world.api(`/tickets/${ticketId}`)
    return ticket.runs[0]?.endedAt && ticket
  })
  expect(mandates).toMatchObject([{ actor: 'carol', request: 'Use [masked-by-remit].' }])
  expect(runs[0].stopReason).toEqual({ kind: 'unauthorised', actor: 'carol' })
  expect(shop.agentCalls()).toEqual([])
  expect((await send('/api/session', { headers: { cookie } })).status).toBe(401)
})

test('`login` is answered in a direct message only, and shows what its person may see now', async () => {
  const group = await bindGroup(world, [ours.shop])
  await replied(await group.say('alice', '@Remit login'), 'only in a direct message')
  await world.feishu.createDirectChat('bob').say('bob', 'status')
  const { text } = await replied(
    await world.feishu.createDirectChat('alice').say('alice', '登录'),
    '打开 Remit',
  )
  const [, code] = /#sign-in=([\w-]+)/.exec(text)
  const { cookie } = await signIn(code)

  const get = (path) => send(`/api${path}`, { headers: { cookie } })
  expect(await (await get('/session')).json()).toEqual({
    id: expect.stringMatching(/^ou_/),
    name: 'alice',
    role: 'member',
    repositories: [ours.shop.fullName],
  })
  const texts = (await (await get('/triggers')).json()).map((trigger) => trigger.text)
  expect(texts).toContain('登录')
  expect(texts).not.toContain('status')
  const stored =
    await world.sql`select (select json_agg(o) from outbox o), (select json_agg(t) from triggers t) as t`
  expect(JSON.stringify(stored) + world.remit.output()).not.toContain(code)

  delete world.policy.feishu.chats[group.id]
  await world.applyPolicy()
  expect((await get('/session')).status).toBe(401)
})

test('/metrics needs a token that sees everything', async () => {
  expect((await send('/metrics')).status).toBe(401)
  expect((await send('/metrics', { headers: bearer(limited) })).status).toBe(403)
  const response = await send('/metrics', {
    headers: bearer(await createToken('scraper', { role: 'viewer' })),
  })
  expect(await response.text()).toMatch(/^remit_worker_slots 4$/m)
})
