// What a restored Remit does about the time between its backup and the restore.
import { join } from 'node:path'
import { call, play, say } from '@remit/simulator'
import { expect, test } from 'vitest'
import { createDatabase } from './support/postgres.ts'
import { bash, judgeInputOf, submit } from './support/scripts.ts'
import { makePause, until } from './support/until.ts'
import { remitComments, said, startWorld } from './support/world.ts'

const POLLING = { REMIT_GITHUB_WEBHOOK_SECRET: '', REMIT_GITHUB_POLL_SECONDS: '0.2' }

const allSent = (world) => until(async () => (await world.api('/status')).queue.unsent === 0)

async function backUp(world) {
  const file = join(world.env.REMIT_DATA_DIR, 'backup.gz')
  expect(await world.cli('backup', file)).toMatchObject({ exitCode: 0 })
  return file
}

async function restore(world, ...args) {
  world.env.REMIT_DATABASE_URL = await createDatabase()
  expect(await world.cli('restore', ...args)).toMatchObject({ exitCode: 0, stderr: '' })
  await world.start()
}

/** GitHub's times are in whole seconds, and what is from the restore's own second counts as new. */
function nextSecond() {
  const second = Math.floor(Date.now() / 1000)
  return until(() => Math.floor(Date.now() / 1000) > second)
}

const pendingOf = (repository, kind, count = 1) =>
  until(async () => {
    const items = (await repository.pending()).filter((item) => item.kind === kind)
    return items.length === count && items.toReversed()
  })

test('what the original may have done waits for a person, and is not lost', async () => {
  await using world = await startWorld({ env: POLLING })
  const pause = makePause()
  const running = await world.repository({
    agent: play(pause.before(say('Finished.'))),
  })
  const asking = await world.repository({
    agent: play(call('ask', { question: 'Which colour?' }), say('Blue it is.')),
  })
  const later = await world.repository({ agent: play(say('Answered.')) })
  const [busy, question] = [await running.ask(), await asking.ask()]
  await Promise.all([pause.reached, said(question, 'Which colour?')])
  await asking.ticket('answer')
  await allSent(world)
  // As if the backup had come just before the question was sent.
  await world.sql`update outbox set state = 'due', attempts = 0, receipt = null, due_at = now() + '1 hour'
    where notice ->> 'type' = 'question'`
  const file = await backUp(world)

  pause.release()
  await question.comment('alice', '@remit blue')
  const handled = await later.ask()
  await Promise.all([
    said(busy, 'Finished.'),
    said(question, 'Blue it'),
    said(handled, 'Answered.'),
  ])
  await world.remit.stop()
  const missed = await later.ask()
  await question.comment('alice', '@remit and darker')
  const shown = () =>
    [busy, question, handled].map((it) => remitComments(it).map(({ body }) => body))
  const before = { shown: shown(), calls: world.model.requests.length }

  await nextSecond()
  await restore(world, file)
  await world.sql`update outbox set due_at = now() where state = 'due'`
  await world.sql`update runs set lease_expires_at = now() where ended_at is null`
  const [, request] = await pendingOf(later, 'maybe-handled', 2)
  const [, followUp] = await pendingOf(asking, 'maybe-handled', 2)
  const [unfinished] = await pendingOf(running, 'maybe-finished')
  await running.ticket('stopped')
  await allSent(world)
  expect({ shown: shown(), calls: world.model.requests.length }).toEqual(before)

  await world.api(`/pending/${request.id}/retry`, 'POST', {})
  await said(missed, 'Answered.')
  await world.api(`/pending/${followUp.id}/retry`, 'POST', {})
  await until(() => asking.agentCalls().at(-1).userTexts.join().includes('and darker'))
  expect(await pendingOf(asking, 'maybe-handled')).toMatchObject([{ subject: '@remit blue' }])
  await world.api(`/pending/${unfinished.id}/continue`, 'POST', {})
  await running.ticket('idle')
  await said(await later.ask(), 'Answered.')
})

test('an automatic Rule only proposes what is from before the restore', async () => {
  const rules = { bugs: { when: 'It reports a bug.' } }
  const policy = { mode: 'auto', rules, judge: { quietSeconds: 1 } }
  await using world = await startWorld({ env: POLLING, policy })
  function judge(request) {
    const { messages, repositories } = judgeInputOf(request)
    const work = { rule: 'bugs', repository: repositories[0], title: 'Fix it', reason: 'A bug.' }
    return { decisions: [{ action: 'open', message: messages[0].id, evidence: [], ...work }] }
  }
  const shop = await world.repository({ agent: play(say('Fixed.')), judge })
  const report = () => shop.openIssue('alice', { title: 'It is broken', body: 'Badly.' })
  await said(await report(), 'Fixed.')
  await shop.ticket('idle')
  const file = await backUp(world)
  await said(await report(), 'Fixed.')
  await world.remit.stop()

  await nextSecond()
  await restore(world, file)
  await until(async () => (await world.api('/decisions?outcome=proposed')).length === 1)
  expect(await shop.tickets()).toHaveLength(1)
})

test('a repair that the original may have made waits for a person', async () => {
  await using world = await startWorld({ env: POLLING })
  const agent = play(bash('echo fixed > app.txt'), submit(), say('Flaky.'), say('Still flaky.'))
  const shop = await world.repository({ agent })
  await shop.ask()
  await shop.ticket('review')
  await allSent(world)
  const file = await backUp(world)
  const [pull] = shop.pullRequests
  await shop.reportCheck(pull.head, { result: 'failure' })
  await said(pull, 'no change that helps')
  await world.remit.stop()
  const calls = shop.agentCalls().length

  await nextSecond()
  await restore(world, file)
  const [held] = await pendingOf(shop, 'maybe-finished')
  expect(shop.agentCalls()).toHaveLength(calls)
  await world.api(`/pending/${held.id}/continue`, 'POST', {})
  await until(() => shop.agentCalls().at(calls)?.userTexts.join().includes('CI failed'))
})

test('after a move, what came meanwhile is done with no person', async () => {
  await using world = await startWorld({ env: POLLING })
  const shop = await world.repository({ agent: play(say('Answered.')) })
  await said(await shop.ask(), 'Answered.')
  await world.remit.stop()
  const file = await backUp(world)
  const issue = await shop.ask()
  await nextSecond()
  await restore(world, '--move', file)
  await said(issue, 'Answered.')
  expect(await shop.pending()).toEqual([])
})
