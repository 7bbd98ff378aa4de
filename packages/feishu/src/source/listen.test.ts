import { expect, test } from 'vitest'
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

test('notices a connection that has gone deaf', async () => {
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
