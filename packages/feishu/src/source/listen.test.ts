import { once } from 'node:events'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { expect, test, vi } from 'vitest'
import { listening, setUp } from '../../test/set-up.ts'

test('acknowledges an event only once it is stored', async () => {
  const { group, listener, triggerOf } = await listening()
  const { store } = listener
  listener.store = () => Promise.reject(new Error('The database is down.'))
  const message = await group.say('alice', '@Remit fix it')
  expect(await message.redeliver()).toBeNull()

  listener.store = store
  expect(await message.redeliver()).toEqual({})
  expect(triggerOf(message).sender.name).toBe('alice')
})

test('takes an unseen message that is stamped before start-up', async () => {
  const { group, triggerOf } = await listening()
  const message = await group.say('alice', '@Remit fix it', { createdAt: Date.now() - 60_000 })
  expect(triggerOf(message).body.text).toBe('@Remit fix it')
})

test('notices a connection that no longer answers pings', async () => {
  const { feishu, ended } = await listening({ pingSeconds: 2, pingTimeoutSeconds: 1 })
  feishu.goDeaf()
  expect((await ended).message).toBe('The long connection to Feishu was lost.')
})

test('says what to check when the handshake is refused', async () => {
  const { feishu, listen } = await setUp()
  feishu.refuseConnections(1000040351)
  expect((await (await listen()).ended).message).toMatch(/1000040351.*REMIT_FEISHU_DOMAIN/)
})

test('fetches what was said in groups, topics and direct chats while it was away', async () => {
  const { feishu, group, ended, listen, triggers, triggerOf } = await listening({ topics: true })
  const direct = feishu.createDirectChat('bob')
  await direct.say('bob', 'hello')
  const topic = await group.say('alice', '@Remit fix it')
  const mistake = await group.say('alice', '@Remit delete it all')
  feishu.hangUp()
  await ended

  const missed = [
    await topic.reply('bob', 'and the docs'),
    await group.say('bob', 'new'),
    await direct.say('bob', 'fix'),
  ]
  await mistake.recall()
  expect(missed.map(triggerOf)).toEqual([undefined, undefined, undefined])
  await listen()
  expect(triggerOf(missed[0]).place.thread).toBe(triggerOf(topic).place.thread)
  expect(triggerOf(missed[1]).body.text).toBe('new')
  expect(triggerOf(missed[2]).place.address.directWith).toBe(feishu.openIdOf('bob'))
  expect(triggers.has(`feishu:${mistake.id}:recalled`)).toBe(true)
})

test("fetches the replies in a Ticket's topic, however much has been said since it began", async () => {
  const { feishu, group, listener, memory, ended, listen, send, triggerOf } = await listening()
  const request = await group.say('alice', '@Remit fix it')
  await send(request, { type: 'remark', remark: 'unmuted' })
  listener.followed = async () => [{ place: triggerOf(request).place, isWorkedOn: true }]
  feishu.hangUp()
  await ended

  // The request is from before the absence, and no longer among the chat's latest messages.
  for (let count = 0; count < 50; count++) await group.say('bob', 'chatter')
  memory.get('heard').untilMs = Date.now()
  const reply = await request.replies[0].reply('alice', 'and the docs')
  await listen()
  expect(triggerOf(reply).body.text).toBe('and the docs')
})

test('after a long absence, tells a group whose history it may not read', async () => {
  const { feishu, group, memory, listen } = await setUp()
  feishu.scopes.delete('im:message.group_msg')
  memory.set('heard', { untilMs: Date.now() - 3_600_000, directChats: [] })
  await listen()
  expect(group.messages.map(({ text }) => text)).toEqual([expect.stringContaining('send it again')])
})

/** A mention, made while Remit is away, in a thread that `later` messages have followed. */
async function mentionInOldThread(later, cursor) {
  const stage = await setUp()
  const { group, memory } = stage
  const createdAt = Date.now() - 24 * 3_600_000
  const root = await group.say('alice', 'The login is slow', { createdAt })
  await root.reply('bob', 'Since when?', { inThread: true, createdAt })
  for (let count = 0; count < later; count++) await group.say('bob', 'chatter', { createdAt })
  const mention = await root.reply('alice', '@Remit fix it', { inThread: true })
  memory.set('heard', { untilMs: Date.now() - 15 * 60_000, directChats: [], ...cursor })
  const notices = () => group.messages.filter(({ text }) => text.includes('send it again'))
  return { ...stage, mention, notices }
}

test('after an outage, a mention in an old thread with no Ticket is fetched, and nobody is told', async () => {
  const { listen, triggerOf, mention, notices } = await mentionInOldThread(120, {})
  await listen()
  expect(triggerOf(mention).body.text).toBe('@Remit fix it')
  expect(notices()).toEqual([])
})

test('if its thread is too old to be found, the group is told once', async () => {
  const stage = await mentionInOldThread(500, {})
  const { feishu, listener, memory, listen, triggerOf, mention, notices } = stage
  const saved = []
  const { saveState } = listener
  listener.saveState = (key, value) => (saved.push(structuredClone(value)), saveState(key, value))
  const { ended } = await listen()
  expect(triggerOf(mention)).toBeUndefined()
  expect(notices()).toHaveLength(1)

  // As if it had died just after telling. Another `untilMs` keeps Feishu from dropping a repeat.
  feishu.hangUp()
  await ended
  memory.set('heard', { ...saved[0], untilMs: saved[0].untilMs - 1 })
  await listen()
  expect(notices()).toHaveLength(1)
})

test('with few calls left, an outage is told of instead of being read back', async () => {
  const repaidAtMs = Date.now() + 15 * 24 * 3_600_000
  const { feishu, listen, notices } = await mentionInOldThread(120, { repaidAtMs })
  await listen()
  expect(feishu.requests.filter((route) => route === 'GET /im/v1/messages')).toHaveLength(2)
  expect(notices()).toHaveLength(1)
})

test('a restart is no outage, even if catching up has long waited for calls', async () => {
  const cursor = { untilMs: Date.now() - 3_600_000, onlineAtMs: Date.now() - 60_000 }
  const { listen, notices } = await mentionInOldThread(500, cursor)
  await listen()
  expect(notices()).toEqual([])
})

/** Says something that is never stored. */
async function unstored(listener, say) {
  const { store } = listener
  listener.store = () => Promise.reject(new Error('The database is down.'))
  return say().finally(() => (listener.store = store))
}

const textsOf = (triggers) => [...triggers.values()].map(({ body }) => body.text)

test('fetches what was missed during a freeze, without connecting again', async () => {
  const { group, listener, triggerOf } = await listening()
  const missed = await unstored(listener, () => group.say('alice', '@Remit fix it'))
  listener.token = 'frozen'
  await vi.waitUntil(() => triggerOf(missed), 30_000)
})

test('a new message does not overtake one that was missed during a freeze', async () => {
  const { group, listener, triggers } = await listening({ topics: true })
  const topic = await group.say('alice', '@Remit hello')
  await unstored(listener, () => topic.reply('alice', 'wipe the docs'))
  listener.token = 'frozen'
  await topic.reply('alice', 'stop')
  expect(textsOf(triggers)).toEqual(['@Remit hello', 'wipe the docs', 'stop'])
})

test('nor one that went to the connection of the router before', async () => {
  const { feishu, group, listener, triggers, ended, listen } = await listening()
  feishu.hangUp()
  await ended
  await listen()
  await unstored(listener, () => group.say('alice', 'wipe the docs'))
  await group.say('alice', 'stop')
  expect(textsOf(triggers)).toEqual(['wipe the docs', 'stop'])
})

test('history is not read unless events may have been missed, nor once its share of the quota is spent', async () => {
  const { feishu, group, listener, memory, ended, listen } = await listening()
  const reads = () => feishu.requests.filter((route) => route === 'GET /im/v1/messages').length
  await group.say('alice', 'hello')
  expect(reads()).toBe(0)

  feishu.hangUp()
  await ended
  memory.get('heard').repaidAtMs = Date.now() + 21 * 24 * 3_600_000
  await listen()
  expect(reads()).toBe(2)
  listener.token = 'frozen'
  await group.say('alice', 'again')
  const tokenReads = vi.spyOn(listener, 'missedEventsToken')
  await vi.waitUntil(() => tokenReads.mock.calls.length >= 2, 30_000)
  expect(reads()).toBe(2)
})

test('with webhooks, one call finds what came before each message of a burst', async () => {
  const { feishu, group, source, listener, triggerOf } = await listening({ webhook: true })
  const reads = () => feishu.requests.filter((route) => route === 'GET /im/v1/messages').length
  await group.say('alice', 'before Remit listened', { createdAt: Date.now() - 60_000 })
  await group.say('alice', 'one')
  await group.say('alice', 'two')
  const { id } = await group.say('alice', 'three')
  listener.token = 'frozen'
  await vi.waitUntil(() => triggerOf({ id }), 30_000)

  const before = reads()
  const earlier = await source.earlier(triggerOf({ id }), 'acme/shop', listener)
  expect(textsOf(earlier)).toEqual(['one', 'two'])
  expect(textsOf(await source.earlier(earlier[1], 'acme/shop', listener))).toEqual(['one'])
  expect(reads() - before).toBe(1)
})

test('with webhooks, a new message brings those that were missed during a freeze', async () => {
  const { feishu, group, source, listener } = await listening({ webhook: true })
  const delivered = []
  await using webhook = createServer(async (request, response) => {
    const result = await source.receive({ headers: request.headers, body: await buffer(request) })
    delivered.push(...result.triggers)
    response.writeHead(result.status).end(JSON.stringify(result.body))
  }).listen(0, '127.0.0.1')
  await once(webhook, 'listening')
  await group.say('alice', 'wipe the docs')
  await feishu.deliverTo(`http://127.0.0.1:${webhook.address().port}`)

  // Catching up cannot finish, so only the delivery can bring the missed message.
  listener.store = () => Promise.reject(new Error('The database is down.'))
  listener.token = 'frozen'
  await group.say('alice', 'stop')
  expect(textsOf(delivered)).toEqual(['wipe the docs', 'stop'])
})
