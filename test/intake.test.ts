import { createHmac } from 'node:crypto'
import { play, say } from '@remit/simulator'
import { storeTriggers } from '@remit/store'
import { drizzle } from 'drizzle-orm/postgres-js'
import postgres from 'postgres'
import { expect, test } from 'vitest'
import { until } from './support/until.ts'
import { said, useWorld } from './support/world.ts'

const world = useWorld()

async function post(body, secret = world.env.REMIT_GITHUB_WEBHOOK_SECRET) {
  const response = await fetch(`${world.remit.url}/webhooks/github`, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'x-github-event': 'issue_comment',
      'x-github-delivery': crypto.randomUUID(),
      'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
    },
    body,
  })
  return response.status
}

test('refuses a bad signature, a malformed body and an oversized one', async () => {
  const shop = await world.repository()
  const { body } = (await (await shop.ask('hello')).comment('alice', 'again')).delivery

  expect(await post(body)).toBe(202)
  expect(await post(body.replace('again', 'forged'), 'another secret')).toBe(401)
  expect(await post('{"action":')).toBe(400)
  expect(await post('{"action":"created"}')).toBe(400)
  expect(await post(JSON.stringify({ padding: 'x'.repeat(2 * 1024 * 1024) }))).toBe(413)
  expect((await shop.triggers()).map(({ text }) => text)).toEqual(['Badly.', 'hello', 'again'])
})

test('stores a burst whole and once, NUL bytes and broken surrogates included', async () => {
  const shop = await world.repository()
  const payload = JSON.parse((await shop.ask('hello')).comments[0].delivery.body)
  const bodies = Array.from({ length: 100 }, (_, id) =>
    JSON.stringify({
      ...payload,
      comment: { ...payload.comment, id: id + 1, body: `${id}\0\uD800` },
    }),
  )

  const statuses = await Promise.all([...bodies, ...bodies].map((body) => post(body)))
  expect(new Set(statuses)).toEqual(new Set([202]))
  expect(await shop.triggers()).toHaveLength(102)
  await until(async () => (await shop.triggers()).every(({ route }) => route === 'candidate'))
})

test('stores the events of one poll in the order given', async () => {
  const shop = await world.repository()
  await shop.ask('hello')
  const [{ place, sender, body }] = await world.sql`
    select * from triggers where place ->> 'url' like ${`%/${shop.fullName}/%`}`
  const texts = Array.from({ length: 40 }, (_, index) => `Comment ${index}`)
  const occurredAt = new Date().toISOString()
  const batch = texts.map((text) => ({
    id: text,
    place,
    sender,
    occurredAt,
    body: { ...body, text },
  }))

  const db = drizzle(world.env.REMIT_DATABASE_URL)
  // Postgres shuffles the rows only under some plans, such as this one.
  await world.sql`insert into forgotten select 'old-' || generate_series(1, 5000)`
  await world.sql`analyze forgotten`
  await storeTriggers({ db, enqueue: () => {} }, batch).finally(() => db.$client.end())
  expect((await shop.triggers()).slice(2).map(({ text }) => text)).toEqual(texts)
})

test('a locked Conversation keeps only its own messages waiting', async () => {
  const shop = await world.repository()
  const [locked, free] = [await shop.ask('one'), await shop.ask('two')]
  const routeOf = async (text) => (await shop.triggers()).find((it) => it.text === text)?.route
  await until(async () => (await routeOf('one')) && routeOf('two'))
  const [{ thread }] = await world.sql`
    select thread from triggers
    where place ->> 'url' like ${`%/${shop.fullName}/issues/${locked.number}`}`
  const copies = (issue, text) => {
    const payload = JSON.parse(issue.comments[0].delivery.body)
    return Array.from({ length: 30 }, (_, at) => {
      const id = 7_000_000 + issue.number * 100 + at
      return JSON.stringify({ ...payload, comment: { ...payload.comment, id, body: text } })
    })
  }
  const undecided = async () =>
    (await shop.triggers()).filter(({ route }) => !route).map(({ text }) => text)

  await world.sql.begin(async (sql) => {
    await sql`select pg_advisory_xact_lock(hashtextextended(${thread}, 0))`
    const others = copies(free, 'goes')
    const bodies = copies(locked, 'waits').flatMap((body, at) => [body, others[at]])
    await Promise.all(bodies.map((body) => post(body)))
    await expect.poll(undecided).toEqual(Array(30).fill('waits'))
  })

  await expect.poll(undecided).toEqual([])
})

test("acknowledges without waiting for GitHub's API", async () => {
  const shop = await world.repository({ agent: play(say('Here.')) })
  const outage = world.github.hold('GET /repos/{owner}/{repo}/collaborators/{username}/permission')
  const issue = await shop.ask()
  await outage.reached

  expect(issue.comments[0].delivery.status).toBe(202)
  expect((await shop.triggers()).at(-1)).toMatchObject({ text: '@remit fix it', route: null })
  outage.release()
  await said(issue, 'Here.')
})

test('answers 503 while the database is away, and stores the delivery when it is back', async () => {
  const shop = await world.repository({ agent: play(say('Here.')) })
  const issue = await shop.ask('hello')
  const url = new URL(world.env.REMIT_DATABASE_URL)
  const name = url.pathname.slice(1)
  url.pathname = 'postgres'
  const admin = postgres(url.href, { max: 1 })

  await admin`alter database ${admin(name)} allow_connections false`
  await admin`select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = ${name}`
  const { delivery } = await issue.comment('alice', '@remit are you there?')
  await admin`alter database ${admin(name)} allow_connections true`
  await admin.end()

  expect(delivery.status).toBe(503)
  await said(issue, 'Here.')
  expect((await delivery.redeliver()).status).toBe(202)
  expect((await shop.triggers()).filter(({ text }) => text.includes('there?'))).toHaveLength(1)
})
