import MarkdownIt from 'markdown-it'
import { expect, test } from 'vitest'
import { AUTH_KINDS, envelope, policy, setUp, ticket } from '../../test/set-up.ts'
import { makeApi } from '../api/client.ts'

const REVIEWS = 'POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews'
const SUBMIT = `${REVIEWS}/{review_id}/events`

async function reviewing(kind) {
  const world = await setUp(kind)
  const pull = await world.openPullRequest()
  const { place, headCommit: commit } = await world.forge.pullRequests.get('acme/shop', pull.number)
  const findings = [
    { path: 'a.txt', line: 2, text: 'Ask @acme/everyone.' },
    { path: 'a.txt', line: 90, text: 'Far below.' },
    { path: 'b.txt', line: 1, text: 'Elsewhere.' },
  ]
  const notice = { type: 'review', summary: 'Three things.', findings, commit, spent: ticket.spent }
  const reviews = (method, fields = {}) =>
    makeApi(world.settings).request('acme/shop', REVIEWS.replace('POST', method), {
      pull_number: pull.number,
      ...fields,
    })
  const states = async () => (await reviews('GET')).data.map(({ state }) => state)
  return { ...world, pull, reviews, states, letter: envelope(place, notice) }
}

test.each(AUTH_KINDS)(
  'a review is posted once, with what is off the diff in its body (%s)',
  async (kind) => {
    const { source, pull, letter } = await reviewing(kind)
    await source.send(letter, policy)
    await source.send({ ...letter, firstAttempt: false }, policy)

    expect(pull.reviews).toMatchObject([
      { state: 'COMMENTED', comments: [{ path: 'a.txt', line: 2 }] },
    ])
    expect(pull.reviews[0].body).toMatch(
      /Three things[^]*a.txt:90[^]*Far below[^]*b.txt:1[^]*Elsewhere/,
    )
    expect(pull.reviews[0].body).not.toContain('Ask')
    expect(pull.reviewComments[0].body).not.toContain('@acme')
  },
)

test('only a checked suggestion on lines of the diff can be applied', async () => {
  const { source, pull, letter } = await reviewing('app')
  const findings = [
    { line: 2, startLine: 1, text: 'Open:\n```js\nx', suggestion: '```\n@acme <b>\n```' },
    { line: 2, text: 'Or:\n~~~ Suggestion\nunchecked\n~~~', suggestion: '' },
    { line: 2, text: 'Secret.', suggestion: 'key = [masked-by-remit]' },
    { line: 3, startLine: 2, text: 'Past the hunk.', suggestion: 'three' },
  ].map((finding) => ({ path: 'a.txt', ...finding }))
  await source.send({ ...letter, notice: { ...letter.notice, findings } }, policy)

  const suggested = ({ body }) =>
    new MarkdownIt()
      .parse(body, {})
      .flatMap(({ info, content }) => (/suggestion/i.test(info) ? [content] : []))
  const [review] = pull.reviews
  expect(review.comments.map(suggested)).toEqual([['```\n@acme <b>\n```\n'], [''], []])
  expect(review.comments[0]).toMatchObject({ startLine: 1, line: 2 })
  expect(review.body).toMatch(/a.txt:2-3[^]*```\nthree\n```/)
  expect(suggested(review)).toEqual([])
})

test('a review whose lines GitHub refuses is not lost', async () => {
  const { github, source, pull, letter } = await reviewing('app')
  github.fail(REVIEWS, { status: 422, message: 'Line could not be resolved' })
  await source.send(letter, policy)
  expect(pull.reviews).toMatchObject([{ body: expect.stringContaining('a.txt:2'), comments: [] }])
})

test.each([REVIEWS, SUBMIT])('a review appears once if %s is stored late', async (route) => {
  const { github, source, pull, letter, requestsTo } = await reviewing('app')
  const late = github.timeOut(route)
  const sending = source.send(letter, policy)
  await late.reached
  const before = requestsTo('/reviews').length
  await expect
    .poll(() => requestsTo('/reviews').length, { timeout: 10_000 })
    .toBeGreaterThan(before)
  late.release()
  await sending
  expect(pull.reviews).toHaveLength(1)
})

test.each([REVIEWS, SUBMIT])(
  'a review appears once if a router freezes at %s and another takes over',
  async (route) => {
    const { github, source, pull, letter, states } = await reviewing('app')
    const claim = new AbortController()
    const frozen = github.hold(route, { times: 1 })
    const first = source.send(
      { ...letter, assertHeld: () => claim.signal.throwIfAborted() },
      policy,
    )
    await frozen.reached
    claim.abort()
    await source.send({ ...letter, firstAttempt: false }, policy)
    frozen.release()
    await first
    expect(pull.reviews).toMatchObject([{ comments: [{ line: 2 }] }])
    expect(await states()).toEqual(['COMMENTED'])
  },
)

test('a review that GitHub refuses for good leaves no draft', async () => {
  const { github, source, letter, states } = await reviewing('app')
  github.fail(SUBMIT, { status: 403 })
  await expect(source.send(letter, policy)).rejects.toThrow('403')
  expect(await states()).toEqual([])
})

test('a draft that was never submitted does not block the next review', async () => {
  const { github, source, pull, letter } = await reviewing('app')
  github.fail(SUBMIT)
  await expect(source.send(letter, policy)).rejects.toThrow('502')
  const notice = { ...letter.notice, summary: 'A second look.' }
  await source.send(envelope(letter.place, notice), policy)
  expect(pull.reviews).toMatchObject([{ body: expect.stringContaining('A second look.') }])
})

test("beside the draft of a token's owner, a review is one plain comment", async () => {
  const { source, pull, letter, reviews } = await reviewing('token')
  await reviews('POST', { body: 'My own notes.' })
  await source.send(letter, policy)
  await source.send({ ...letter, firstAttempt: false }, policy)
  expect(pull.comments).toMatchObject([
    { body: expect.stringMatching(/Three things[^]*Far below/) },
  ])
  expect((await reviews('GET')).data).toMatchObject([{ state: 'PENDING', body: 'My own notes.' }])
})

test.each(AUTH_KINDS)(
  'beside a draft, an inline answer is one plain comment (%s)',
  async (kind) => {
    const { source, pull, reviews, triggerOf } = await reviewing(kind)
    await pull.review('ada', { comments: [{ path: 'a.txt', line: 2, body: 'Why?' }] })
    const { place } = await triggerOf()
    await reviews('POST', { body: 'Notes.' })
    const letter = envelope(place, { type: 'answer', text: 'Because.', spent: null })
    await source.send(letter, policy)
    await source.send({ ...letter, firstAttempt: false }, policy)
    expect(pull.comments).toMatchObject([
      { body: expect.stringContaining(`> ${place.url}\n\nBecause.`) },
    ])
  },
)

test('a router that has lost its claim posts no review', async () => {
  const { source, pull, letter } = await reviewing('app')
  const assertHeld = () => {
    throw new Error('The claim is lost.')
  }
  await expect(source.send({ ...letter, assertHeld }, policy)).rejects.toThrow('claim is lost')
  expect(pull.reviews).toEqual([])
})
