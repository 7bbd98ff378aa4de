import { PermanentError } from '@remit/core'
import { describe, expect, test } from 'vitest'
import { AUTH_KINDS, envelope, policy, setUp, ticket } from '../../test/set-up.ts'

const POST_COMMENT = 'POST /repos/{owner}/{repo}/issues/{issue_number}/comments'
const answer = (text) => ({ type: 'answer', text, spent: null })
const running = { type: 'status', ticket: { ...ticket, status: { state: 'running' } } }

describe.each(AUTH_KINDS)('by %s', (kind) => {
  test('whatever can take a reaction is acknowledged with one', async () => {
    const { source, issue, openPullRequest, triggerOf, requestsTo } = await setUp(kind)
    const pull = await openPullRequest()
    const comments = [{ path: 'a.txt', line: 2, body: 'Why?' }]
    const review = await pull.review('ada', { event: 'COMMENT', body: 'Hm', comments })
    const messages = [issue, pull, await issue.comment('ada', 'Please'), review.comments[0]]
    for (const { delivery } of messages) {
      await source.send(
        envelope((await triggerOf(delivery)).place, { type: 'acknowledged' }),
        policy,
      )
    }
    for (const { reactions } of messages) expect(reactions).toMatchObject([{ content: 'eyes' }])
    expect(requestsTo('/reactions')).toHaveLength(4)
  })

  test('the status is one comment, edited in place, and made again if it is deleted', async () => {
    const { source, issue, triggerOf } = await setUp(kind)
    const { place } = await triggerOf()
    const replaces = await source.send(envelope(place, { type: 'status', ticket }), policy)
    expect(await source.send(envelope(place, running, { replaces }), policy)).toEqual(replaces)
    expect(issue.comments).toMatchObject([{ body: expect.stringContaining('Working') }])

    await issue.comments[0].delete('ada')
    expect(await source.send(envelope(place, running, { replaces }), policy)).not.toEqual(replaces)
    expect(issue.comments).toMatchObject([{ body: expect.stringContaining('Working') }])
  })

  test('a comment whose response was lost is not posted twice', async () => {
    const { github, source, issue, triggerOf } = await setUp(kind)
    const sent = envelope((await triggerOf()).place, { type: 'status', ticket })
    github.dropResponse(POST_COMMENT)
    const failure = await source.send(sent, policy).catch((error) => error)
    expect(failure).toBeInstanceOf(Error)
    expect(failure).not.toBeInstanceOf(PermanentError)

    await source.send({ ...sent, notice: running, firstAttempt: false }, policy)
    expect(issue.comments).toMatchObject([{ body: expect.stringContaining('Working') }])
  })

  test("somebody else's copy of the marker does not silence a notice", async () => {
    const { source, issue, triggerOf } = await setUp(kind)
    const { place } = await triggerOf()
    await issue.comment('eve', '<!-- remit:answer:7 -->')
    await source.send(envelope(place, answer('Done'), { key: '7', firstAttempt: false }), policy)
    expect(issue.comments[1].body).toBe('Done\n\n<!-- remit:answer:7 -->')
  })
})

test('an inline comment is answered once, in its thread', async () => {
  const { github, source, openPullRequest, triggerOf } = await setUp()
  const pull = await openPullRequest()
  const comments = [{ path: 'a.txt', line: 2, body: 'Why?' }]
  const [root] = (await pull.review('bob', { event: 'COMMENT', comments })).comments
  const { delivery } = await root.reply('ada', '@remit explain')
  const sent = envelope((await triggerOf(delivery)).place, answer('Because.'))
  const receipt = await source.send(sent, policy)
  expect(await source.send({ ...sent, firstAttempt: false }, policy)).toEqual(receipt)
  expect(pull.reviewComments.slice(2)).toMatchObject([
    { author: 'remit[bot]', inReplyToId: root.id },
  ])

  const route = 'POST /repos/{owner}/{repo}/pulls/{pull_number}/comments/{comment_id}/replies'
  github.fail(route, { status: 404 })
  await source.send(envelope(sent.place, answer('The thread is gone.')), policy)
  expect(pull.comments).toMatchObject([{ body: expect.stringContaining('The thread is gone.') }])
})

test('a comment that is stored after its request timed out appears once', async () => {
  const { github, source, issue, triggerOf, requestsTo } = await setUp()
  const late = github.timeOut(POST_COMMENT)
  const sending = source.send(envelope((await triggerOf()).place, answer('Done')), policy)
  await expect.poll(() => requestsTo('/comments').length, { timeout: 10_000 }).toBeGreaterThan(2)
  late.release()
  expect(await sending).toEqual({ kind: 'comment', id: String(issue.comments[0].id) })
  expect(issue.comments).toHaveLength(1)
})

test('a status edit that timed out is stored before the next one can be sent', async () => {
  const { github, source, issue, triggerOf, requestsTo } = await setUp()
  const first = envelope((await triggerOf()).place, { type: 'status', ticket })
  const replaces = await source.send(first, policy)
  const late = github.timeOut('PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}')
  const sending = source.send({ ...first, notice: running, replaces }, policy)
  await expect.poll(() => requestsTo('/comments').length, { timeout: 10_000 }).toBeGreaterThan(1)
  late.release()
  expect(await sending).toEqual(replaces)
  expect(issue.comments).toMatchObject([{ body: expect.stringContaining('Working') }])
})

test('a router that posts after another has taken over removes its own copy', async () => {
  const { github, source, issue, triggerOf } = await setUp()
  const sent = envelope((await triggerOf()).place, answer('Done'))
  const claim = new AbortController()
  const frozen = github.hold(POST_COMMENT, { times: 1 })
  const first = source.send({ ...sent, assertHeld: () => claim.signal.throwIfAborted() }, policy)
  await frozen.reached
  claim.abort()
  const receipt = await source.send({ ...sent, firstAttempt: false }, policy)
  frozen.release()
  expect(await first).toEqual(receipt)
  expect(issue.comments).toHaveLength(1)
})

test('a result that is too long is shortened, and keeps what follows it', async () => {
  const { source, issue, triggerOf } = await setUp()
  const notice = { ...answer(`\`\`\`\n${'log line\n'.repeat(10_000)}`), spent: ticket.spent }
  await source.send(envelope((await triggerOf()).place, notice), policy)
  expect(issue.comments[0].body.slice(-200)).toMatch(/\n```\n\n…\n\nCost so far/)
})

test('a burst of comments is not spaced out', { timeout: 25_000 }, async () => {
  const { source, issue, triggerOf } = await setUp()
  const { place } = await triggerOf()
  // Even a second apart, let alone the throttling plugin's three, these would outlast the test.
  await Promise.all(
    Array.from({ length: 30 }, () => source.send(envelope(place, answer('Hi')), policy)),
  )
  expect(issue.comments).toHaveLength(30)
})
