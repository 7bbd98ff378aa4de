import { call, play, say } from '@remit/simulator'
import { expect, test } from 'vitest'
import { bash, submit } from './support/scripts.ts'
import { makePause } from './support/until.ts'
import { remitComments, said, useWorld } from './support/world.ts'

// The clock and the faults are the whole stand-in's, so these run one after another.
const world = useWorld()

const COMMENTS = 'POST /repos/{owner}/{repo}/issues/{issue_number}/comments'
const EDIT = 'PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}'

test('a dead token, lost responses and a rate limit cost no agent turn and repeat nothing', async () => {
  const pause = makePause()
  const shop = await world.repository({
    agent: play(bash('echo ok > app.txt'), pause.before(submit())),
  })
  const issue = await shop.ask()
  await pause.reached
  await said(issue, 'remit:status')
  world.github.advanceClock({ minutes: 70 })
  const faults = [
    world.github.dropResponse('POST /repos/{owner}/{repo}/pulls'),
    world.github.rateLimit(COMMENTS),
    world.github.dropResponse(COMMENTS),
  ]
  pause.release()

  await Promise.all(faults.map(({ reached }) => reached))
  await shop.ticket('review')
  // Notices go out in order, so this answer follows any second attempt.
  await issue.comment('alice', '@remit help')
  await said(issue, 'remit:remark')
  expect(shop.pullRequests).toHaveLength(1)
  expect(remitComments(issue).filter(({ body }) => body.includes('It is fixed.'))).toHaveLength(1)
  expect(shop.agentCalls()).toHaveLength(2)
})

test('a pull request that is stored after its request timed out is opened once', async () => {
  const shop = await world.repository({ agent: play(bash('echo ok > app.txt'), submit()) })
  const late = world.github.timeOut('POST /repos/{owner}/{repo}/pulls')
  await shop.ask()
  await shop.ticket('review')
  late.release()
  const isAnswered = ({ method, status }) => method !== 'POST' || status !== undefined
  await expect.poll(() => world.github.requests.every(isAnswered)).toBe(true)
  expect(shop.pullRequests).toHaveLength(1)
})

test('a status that is refused does not take its next revision with it', async () => {
  const pause = makePause()
  const shop = await world.repository({ agent: pause.before(say('Because.')) })
  const issue = await shop.ask()
  await said(issue, 'Working')
  const held = world.github.hold(EDIT, { times: 1, thenFail: 422 })
  await issue.comment('alice', '@remit stop')
  await held.reached
  await issue.close('alice')
  await shop.ticket('closed')
  held.release()
  await said(issue, 'Closed')
})

test('an answer that is too long is shortened with its fence closed, and kept whole', async () => {
  const answer = `\`\`\`\n${'log line\n'.repeat(10_000)}the end\n\`\`\``
  const shop = await world.repository({ agent: play(say(answer)) })
  expect(await said(await shop.ask(), 'log line')).toMatch(/\n```\n\n…\n/)
  const { id } = await shop.ticket('idle')
  const [{ notice }] = await world.sql`
    select notice from outbox where ticket_id = ${id} and notice ->> 'type' = 'answer'`
  expect(notice.text).toBe(answer)
})

test("a token in a git error is masked in Remit's comment, the log and the API", async () => {
  const token = `ghs_${'a1B2'.repeat(9)}`
  const error = `fatal: unable to access 'https://x-access-token:${token}@git.example/a.git'`
  const shop = await world.repository({ agent: play(say(error)) })
  const comment = await said(await shop.ask(), 'unable to access')
  const api = JSON.stringify([await shop.ticket('idle'), await world.api('/triggers?limit=1000')])
  expect([comment, world.remit.output(), api].join()).not.toContain(token)
})

test('no title, description or commit message pings anyone or closes another issue', async () => {
  const words = 'Tell @acme/everyone, fixes #77'
  const finish = call('submit', { title: words, summary: words })
  const shop = await world.repository({
    agent: play(
      bash(`echo ok > app.txt && git commit -qam '${words}'`),
      finish,
      bash(`git commit -q --amend -m 'Mend it, fixes #1' && echo more >> app.txt`),
      finish,
    ),
  })
  await shop.ask()
  await shop.ticket('review')
  const [pull] = shop.pullRequests
  const commits = await shop.commits(`main..${pull.head}`)
  expect(commits).toHaveLength(2)
  expect(JSON.stringify([pull.title, pull.body, commits])).not.toMatch(/@acme|fixes #77/)
  expect(JSON.stringify(commits)).toContain('fixes #1')
})

test('when the allowance runs low, the reaction and the status wait and the answer does not', async () => {
  const shop = await world.repository({ agent: play(say('Because.')) })
  world.github.reportQuota({ remaining: 400 })
  const issue = await shop.ask()
  await said(issue, 'Because.')
  expect(remitComments(issue)).toHaveLength(1)
  expect(issue.comments[0].reactions).toEqual([])
  expect(await shop.pending()).toEqual([])

  world.github.reportQuota()
  await said(await shop.ask('@remit help'), 'remit:remark')
  await world.sql`update outbox set due_at = now() where state = 'due'`
  await said(issue, 'remit:status')
})
