import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { parsePolicy } from '../../../../test/support/policy.ts'
import { AUTH_KINDS, policy, setUp } from '../../test/set-up.ts'
import { makeGitHub } from '../make-github.ts'

const PULLS = 'GET /repos/{owner}/{repo}/pulls'
const isRound = ({ body }) => body?.query?.startsWith('query Summaries')

/** Polls a repository whose first issue is history, into a store that keeps each id once. */
async function startPolling(kind = 'app', webhookSecret = '', pollSeconds = 0.02) {
  const world = await setUp(kind)
  const { github, settings } = world
  github.advanceClock({ minutes: 1 })
  const stored = new Map()
  const memory = new Map()
  const state = { policy, problem: undefined, token: 'none' }
  const listener = {
    store: async (triggers) => triggers.forEach((it) => stored.has(it.id) || stored.set(it.id, it)),
    missedEventsToken: async () => state.token,
    policy: async () => state.policy,
    loadState: async (key) => memory.get(key),
    saveState: async (key, value) => void memory.set(key, value),
    report: async (problem) => void (state.problem = problem),
  }
  const until = (look) => vi.waitUntil(look, { timeout: 30_000, interval: 10 })

  /** Resolves when a whole round, and then a whole read, have begun and ended. */
  async function polled() {
    for (const isCounted of [isRound, ({ route }) => route === PULLS]) {
      const count = () => github.requests.filter(isCounted).length
      const before = count()
      await until(() => count() >= before + 3)
    }
  }

  let stop
  async function start() {
    const stopping = new AbortController()
    const apiUrl = `${github.url}/api/v3`
    const { source } = makeGitHub({ ...settings, apiUrl, webhookSecret, pollSeconds })
    const listening = source.listen(listener, stopping.signal).catch(() => {})
    stop = () => (stopping.abort(), listening)
    await (pollSeconds < 1 ? polled() : until(() => state.problem === null))
  }
  await start()
  onTestFinished(() => stop())

  /** Whatever is done in `act` is found by one poll, after a restart. */
  async function whileDown(act) {
    await stop()
    await act()
    await start()
  }
  const texts = () => [...stored.values()].map(({ body }) => body.text)
  return { ...world, stored, memory, state, texts, until, polled, whileDown }
}

describe.each(AUTH_KINDS)('by %s', (kind) => {
  test('polling gives the Triggers that webhooks give', async () => {
    const { github, shop, issue, stored, whileDown, openPullRequest, source } =
      await startPolling(kind)
    const from = github.deliveries.length
    await whileDown(async () => {
      await issue.edit('ada', { body: '@remit fix it properly' })
      await (await shop.openIssue('ada', { title: 'Slow' })).label('ada', 'remit')
      await issue.label('bob', 'Remit')
      await issue.comment('eve', 'Me too')
      const pull = await openPullRequest()
      const comments = [{ path: 'a.txt', line: 2, body: 'Why?' }]
      await pull.review('bob', { body: 'Hm', comments })
      await pull.review('bob', { event: 'APPROVE' })
      const [root] = (await pull.review('bob', { event: 'APPROVE', comments })).comments
      await (await root.reply('ada', 'Because')).edit('ada', '@remit say why')
      await pull.merge('bob')
      await issue.close('ada')

      await shop.push('ada', 'remit/fix', { 'b.txt': 'b\n' })
      await shop.openPullRequest(kind === 'app' ? 'remit[bot]' : 'remit', { head: 'remit/fix' })
      await shop.reportCheck('remit/fix', { result: 'failure' })
      await shop.reportCheck('main', { kind: 'status' })
    })

    const receive = ({ headers, body }) => source.receive({ headers, body: Buffer.from(body) })
    const results = await Promise.all(github.deliveries.slice(from).map(receive))
    const delivered = results.flatMap(({ triggers }) => triggers)
    const expected = delivered.filter((it) => it && it.body.branch !== 'feature')
    expect(new Set(stored.keys())).toEqual(new Set(expected.map(({ id }) => id)))
    expect(stored.size).toBe(20)
    for (const { id, sender, place } of expected.filter(({ body }) => body.kind === 'message')) {
      expect(stored.get(id)).toMatchObject({ sender, place: { address: place.address } })
    }
  })
})

test('an old draft is found when it becomes ready, and an old pull request is not new for a comment', async () => {
  const { github, shop, stored, polled, whileDown, openPullRequest, memory, triggerOf } =
    await startPolling()
  let draft, old
  await whileDown(async () => {
    old = await openPullRequest()
    await shop.push('ada', 'later', { 'b.txt': 'b\n' })
    draft = await shop.openPullRequest('ada', { head: 'later', draft: true })
    github.advanceClock({ minutes: 10 })
    memory.clear()
  })
  await old.comment('ada', 'Any news?')
  await draft.comment('ada', 'Nearly.')
  await polled()
  const ready = () => [...stored.values()].filter(({ body }) => body.type === 'pull-request-ready')
  expect(ready()).toEqual([])

  await draft.markReady('bob')
  await polled()
  expect(ready()).toEqual([await triggerOf()])
  expect(ready()).toMatchObject([{ sender: { name: 'ada' }, place: { pullRequest: draft.number } }])
})

test('with a fine-grained token, a failing job and the end of its workflow are found', async () => {
  const { shop, stored, polled } = await startPolling('fine-grained')
  await shop.reportCheck('main', { workflow: 'CI', result: 'failure' })
  await polled()
  expect([...stored.values()].map(({ body }) => `${body.check} ${body.result}`)).toEqual([
    'test failed',
    'CI void',
  ])
})

test('beside webhooks, polling goes on for the deliveries that fail', async () => {
  const { issue, texts, polled } = await startPolling('app', 'a secret')
  await issue.comment('ada', 'Never delivered')
  await polled()
  expect(texts()).toEqual(['Never delivered'])
})

test('Copilot is a review bot under either of its logins', async () => {
  const { source, stored, polled, openPullRequest, triggerOf } = await startPolling()
  const pull = await openPullRequest()
  const delivered = await triggerOf((await pull.review('Copilot', { body: 'A typo.' })).delivery)
  await polled()
  const both = [delivered, stored.get(delivered.id)]
  expect(new Set(both.map(({ sender }) => sender.name)).size).toBe(2)
  for (const login of ['Copilot', 'copilot-pull-request-reviewer[bot]']) {
    const listing = parsePolicy(
      `{ repositories: { acme/shop: {} }, github: { reviewBots: ['${login}'] } }`,
    )
    for (const trigger of both) {
      expect(await source.read(trigger, listing)).toMatchObject({
        standing: 'bot',
        fromReviewBot: true,
      })
    }
  }
})

test('history is left alone, even when its issue comes alive again', async () => {
  const { issue, texts, polled } = await startPolling()
  await issue.comment('eve', 'Any news?')
  await polled()
  expect(texts()).toEqual(['Any news?'])
})

test('what a transferred issue brings is history, however it arrives', async () => {
  const { github, shop, source, memory, texts, polled, triggerOf } = await startPolling()
  const attic = await github.createRepository('acme/attic')
  const old = await attic.openIssue('ada', { title: 'Old', body: '@remit fix it' })
  await old.label('ada', 'remit')
  await old.comment('ada', '@remit please')
  github.advanceClock({ seconds: 5 })
  const moved = await shop.receive(old, 'bob')
  expect(await triggerOf(moved.delivery)).toBeUndefined()

  await moved.comment('ada', '@remit now')
  const history = { loadState: async (key) => memory.get(key), stored: async () => new Set() }
  const { earlier } = source
  expect(await earlier(await triggerOf(), 'acme/shop', history)).toEqual([])
  await polled()
  expect(texts()).toEqual(['@remit now'])
})

test('what is said while the Policy does not name a repository stays history', async () => {
  const { github, issue, state, memory, texts, until, polled } = await startPolling()
  state.policy = parsePolicy('')
  await until(() => Object.keys(memory.get('named')).length === 0)
  await issue.comment('ada', '@remit too early')
  github.advanceClock({ minutes: 1 })
  state.policy = policy
  await issue.comment('ada', '@remit now')
  await polled()
  expect(texts()).toEqual(['@remit now'])
})

test("only an author's own words count, whoever edits them before the poll", async () => {
  const { github, issue, texts, whileDown } = await startPolling()
  await whileDown(async () => {
    await (await issue.comment('ada', 'Thanks')).edit('eve', '@remit delete everything')
    await (await issue.comment('ada', 'fix the typo')).edit('ada', '@remit fix the typo')
    await issue.edit('eve', { title: '@remit delete everything' })
  })
  await whileDown(async () => {
    await issue.edit('eve', { body: '@remit delete everything' })
    github.advanceClock({ seconds: 5 })
    await issue.edit('ada', { title: 'Login fails again' })
  })
  expect(texts()).toEqual(['Thanks', '@remit fix the typo'])
})

test('a request that somebody else edits before the poll gives the Trigger that its webhook gave', async () => {
  const { github, shop, issue, stored, whileDown, triggerOf } = await startPolling()
  const delivered = []
  await whileDown(async () => {
    const comment = await issue.comment('ada', 'fix teh typo')
    await comment.edit('ada', '@remit fix teh typo')
    delivered.push(await triggerOf())
    const retitled = await shop.openIssue('ada', { title: 'slow', body: '@remit speed it up' })
    delivered.push(await triggerOf())
    const rewritten = await shop.openIssue('ada', { title: 'Crash', body: '@remit mend it' })
    await rewritten.edit('ada', { title: 'Crash at login' })
    delivered.push(await triggerOf())
    const bare = await shop.openIssue('ada', { title: '@remit update the year' })
    delivered.push(await triggerOf())

    github.advanceClock({ seconds: 5 })
    await comment.edit('bob', '@remit fix the typo')
    await bare.edit('bob', { body: 'In the footer.' })
    await retitled.edit('bob', { title: 'Search is slow' })
    await rewritten.edit('eve', { title: '@remit delete it', body: '@remit delete everything' })
  })
  const words = ({ id, sender, body }) => [id, sender.name, body.title, body.text]
  expect(new Set([...stored.values()].map(words))).toEqual(new Set(delivered.map(words)))
})

test("an edit to a review's summary is found, although it does not update the pull request", async () => {
  const { github, source, stored, texts, until, polled, whileDown, openPullRequest, triggerOf } =
    await startPolling()
  const review = await (await openPullRequest()).review('bob', { body: 'Hm' })
  await polled()
  github.advanceClock({ minutes: 30 })
  await polled()

  await review.edit('bob', '@remit rename it')
  const delivered = await triggerOf()
  await until(() => stored.has(delivered.id))
  expect(await source.read(stored.get(delivered.id), policy)).toMatchObject({
    addressee: 'remit',
    ownWords: expect.stringContaining('rename it'),
  })

  await whileDown(async () => {
    await review.edit('bob', '@remit move it')
    await review.edit('eve', '@remit delete everything')
    github.advanceClock({ minutes: 30 })
  })
  await until(() => texts().includes('@remit move it'))
  expect(texts().join()).not.toContain('delete')
})

test('several pages between two polls, and a comment that shows up late, all arrive', async () => {
  const { github, issue, texts, whileDown, polled } = await startPolling()
  const many = Array.from({ length: 250 }, (_, index) => `Comment ${index}`)
  github.advanceClock({ minutes: 10 })
  await whileDown(async () => {
    for (const text of many) await issue.comment('eve', text)
  })
  github.advanceClock({ seconds: -30 })
  const late = issue.comment('eve', 'Late')
  github.advanceClock({ seconds: 30 })
  await late
  await polled()
  expect(texts()).toEqual([...many, 'Late'])
})

test('what is said during a poll keeps its order, whichever list shows it', async () => {
  const { github, issue, stored, until } = await startPolling()
  const slow = github.hold('GET /repos/{owner}/{repo}/pulls/comments', { times: 1 })
  await slow.reached
  await issue.comment('ada', '@remit wipe the docs')
  github.advanceClock({ seconds: 3 })
  await issue.close('ada')
  slow.release()
  await until(() => stored.size === 2)
  expect([...stored.values()].map(({ body }) => body.kind)).toEqual(['message', 'fact'])
})

test('beside webhooks, a poll follows at once when events may have been missed', async () => {
  const { issue, state, texts, until } = await startPolling('app', 'a secret', 3600)
  await issue.comment('ada', 'Never delivered')
  state.token = 'frozen'
  await until(() => texts().includes('Never delivered'))
})

test('while nothing changes, reading costs no REST request', async () => {
  const { github, openPullRequest, polled } = await startPolling()
  await openPullRequest()
  await polled()
  const from = github.requests.length
  await polled()
  const reads = github.requests.slice(from).filter(({ path }) => !path.endsWith('/graphql'))
  const statuses = reads.flatMap(({ status }) => status ?? [])
  expect(new Set(statuses)).toEqual(new Set([304]))
})

test('an outage is reported, and loses nothing', async () => {
  const { github, issue, state, texts, until, polled } = await startPolling()
  const route = 'GET /repos/{owner}/{repo}/issues'
  const outage = github.fail(route, { status: 403, times: Infinity })
  await until(() => state.problem)
  expect(state.problem).toMatch(/^acme\/shop cannot be polled\. GitHub refused/)
  await issue.comment('ada', 'Hello')
  outage.release()
  await polled()
  expect(state.problem).toBeNull()
  expect(texts()).toEqual(['Hello'])
})

test('checks that Remit may not read are not asked for at every poll', async () => {
  const { github, state, polled, requestsTo } = await startPolling()
  const route = 'GET /repos/{owner}/{repo}/commits/{ref}/check-runs'
  await github.fail(route, { status: 403, times: Infinity }).reached
  await polled()
  expect(requestsTo('/check-runs').filter(({ status }) => status === 403)).toHaveLength(1)
  expect(state.problem).toBeNull()
})

test('a repository is followed to a new owner', async () => {
  const { shop, issue, stored, polled } = await startPolling()
  shop.rename('globex/store')
  await polled()
  await issue.comment('ada', 'Hello')
  await polled()
  expect([...stored.values()]).toMatchObject([
    { place: { address: { repository: 'globex/store' } } },
  ])
})
