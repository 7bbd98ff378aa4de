import { mkdir, readdir, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { call, play } from '@remit/simulator'
import postgres from 'postgres'
import { describe, expect, test } from 'vitest'
import { bash, submit } from './support/scripts.ts'
import { until } from './support/until.ts'
import { said, useWorld } from './support/world.ts'

const FIX = bash('echo fixed > app.txt')
const ASK = call('ask', { question: 'Which colour?' })

describe('limits', () => {
  const world = useWorld({ policy: { limits: { ticketsPerHour: 1, messageCharacters: 70_000 } } })

  test('a comment as long as GitHub allows, with a NUL, a line separator and half an emoji, is ordinary', async () => {
    const shop = await world.repository({
      agent: play(ASK, call('reply', { text: 'Blue it is.' })),
    })
    const issue = await shop.ask(
      '@remit fix \0, \u2028 and \ud83d '.padEnd(65_528, 'word 字 ') + ' the end',
    )
    await shop.ticket('answer')
    expect(shop.agentCalls()[0].text).toContain(' the end')

    // Its author has now had her Ticket for this hour, which holds up neither it nor anyone else.
    await said(await shop.ask('@remit 再修一个问题'), '每人每小时最多可开 1 个工单')
    await issue.comment('alice', '@remit blue')
    await said(issue, 'Blue it is.')
    await shop.ask('@remit fix it', 'bob')
    await shop.ticket('answer', 1)
    expect(await shop.tickets()).toHaveLength(2)
  })

  test('a longer message is refused before any model sees it', async () => {
    const shop = await world.repository()
    world.policy.limits.messageCharacters = 100
    await world.applyPolicy()
    await said(await shop.ask('@remit '.padEnd(101, 'x')), 'more than 100 characters')
    expect(shop.judgeCalls()).toEqual([])
  })

  test('an agent that passes a limit of its sandbox is ended, and people are told which', async () => {
    world.policy.limits = {}
    const shop = await world.repository({
      policy: { sandbox: { diskMegabytes: 5 } },
      agent: async (request) =>
        request.steps === 0 ? bash('head -c 6000000 /dev/urandom > ~/big') : bash('sleep 4'),
    })
    await said(await shop.ask(), 'more than 5 MB of disk')
    expect((await shop.ticket('failed')).runs).toHaveLength(1)
  })
})

describe('a Remit that has run for long', () => {
  const world = useWorld({ policy: { retention: { idleDays: 10, logDays: 20, chatterDays: 10 } } })
  const count = async (table, id) =>
    (await world.sql`select from ${world.sql(table)} where ticket_id = ${id}`).length

  test('ends idle Tickets, and drops what is old but not why work was done', async () => {
    const [done, idle, fresh] = [
      await world.repository({ agent: play(FIX, submit()) }),
      await world.repository({ agent: play(ASK) }),
      await world.repository({ agent: play(ASK) }),
    ]
    const [, idleIssue, freshIssue] = await Promise.all([done.ask(), idle.ask(), fresh.ask()])
    await done.ticket('review')
    await done.pullRequests[0].merge('alice')
    const merged = await done.ticket('merged')
    const [waiting, recent] = [await idle.ticket('answer'), await fresh.ticket('answer')]
    const old = await freshIssue.comment('mallory', '@remit old chatter')
    await until(async () => (await fresh.pending()).some(({ kind }) => kind === 'stranger'))
    await world.sql`update decisions set decided_at = now() - interval '11 days'`
    await freshIssue.comment('mallory', 'new chatter')
    await world.remit.stop()

    const { sql } = world
    await sql`update tickets set touched_at = now() - interval '11 days' where id = ${waiting.id}`
    await sql`update tickets set touched_at = now() - interval '9 days' where id = ${recent.id}`
    await sql`update tickets set changed_at = now() - interval '21 days' where id = ${merged.id}`
    const mirrors = join(world.env.REMIT_DATA_DIR, 'mirrors')
    const used = await readdir(mirrors)
    await mkdir(join(mirrors, 'unused.git'))
    await utimes(join(mirrors, 'unused.git'), 0, 0)
    await world.start()

    await idle.ticket('expired')
    await said(idleIssue, 'Ended after a long silence')
    await until(() => /"triggers":\d+.*cleaned up/.test(world.remit.output()))
    await expect.poll(() => readdir(mirrors)).toEqual(used)
    await fresh.ticket('answer')
    expect(await count('checkpoints', waiting.id)).toBe(1)
    expect([await count('checkpoints', merged.id), await count('steps', merged.id)]).toEqual([0, 0])
    expect((await done.ticket('merged')).mandates).toEqual(merged.mandates)
    expect(await done.triggers()).toContainEqual(expect.objectContaining({ outcome: 'opened' }))
    expect(await world.cli('tickets', String(merged.id))).toMatchObject({ exitCode: 0 })

    await old.delivery.redeliver()
    expect(world.github.deliveries.at(-1).status).toBe(202)
    const texts = (await fresh.triggers()).map(({ text }) => text)
    expect(texts).toContain('new chatter')
    expect(texts).not.toContain('@remit old chatter')
  })

  test('counts its Runs, Decisions and spending for Prometheus', async () => {
    const headers = { authorization: `Bearer ${world.remit.token}` }
    const metrics = await (await fetch(`${world.remit.url}/metrics`, { headers })).text()
    expect(metrics).toContain('remit_tickets_waiting{for="answer"} 1\n')
    expect(metrics).toContain('remit_runs_last_hour{reason="asked"} 2\n')
    expect(metrics).toContain('remit_decisions_last_hour{outcome="ignored"} ')
    const spentMicros = (await world.api('/status')).spend.at(-1).agentMicros
    expect(spentMicros).toBeGreaterThan(0)
    expect(metrics).toContain(`remit_spent_today_dollars{by="agents"} ${spentMicros / 1e6}\n`)
    expect(metrics).toMatch(/remit_database_bytes [1-9]/)
  })

  test('stays healthy without its database, and is ready only with it', async () => {
    const statusOf = async (path) => (await fetch(world.remit.url + path)).status
    const url = new URL(world.env.REMIT_DATABASE_URL)
    const name = url.pathname.slice(1)
    await using cleanup = new AsyncDisposableStack()
    const admin = cleanup.adopt(postgres(new URL('postgres', url).href), (sql) => sql.end())
    expect(await statusOf('/readyz')).toBe(200)

    await admin`alter database ${admin(name)} allow_connections false`
    await admin`select pg_terminate_backend(pid) from pg_stat_activity where datname = ${name}`
    await expect.poll(() => statusOf('/readyz')).toBe(503)
    expect(await statusOf('/healthz')).toBe(200)

    await admin`alter database ${admin(name)} allow_connections true`
    await expect.poll(() => statusOf('/readyz')).toBe(200)
    expect(world.remit.output()).not.toContain('MaxListenersExceededWarning')
  })
})
