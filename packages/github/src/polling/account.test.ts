// Polling several private repositories: what it costs, and what one repository can do to the others.
import { startGitHub } from '@remit/simulator'
import { expect, onTestFinished, test, vi } from 'vitest'
import { parsePolicy } from '../../../../test/support/policy.ts'
import { makeGitHub } from '../make-github.ts'
import { readSettings } from '../settings.ts'
import { MAX_SUMMARIES_PER_QUERY, summariesQuery } from './summaries.ts'

const QUERY = 'POST /graphql query'
const COMMENTS = 'GET /repos/{owner}/{repo}/issues/comments'
const isRound = ({ body }) => body?.query?.startsWith('query Summaries')
const until = (look) => vi.waitUntil(look, { timeout: 30_000, interval: 10 })

/** Each repository has one issue, which is history. `missing` are in the Policy, and come first. */
async function startPolling(kind, names, { missing = [], pollSeconds = '0.05' } = {}) {
  const github = await startGitHub()
  const repositories = await Promise.all(
    names.map((it) => github.createRepository(it, { private: true })),
  )
  const issues = await Promise.all(repositories.map((it) => it.openIssue('ada', { title: 'Old' })))
  github.advanceClock({ minutes: 10 })
  const settings = readSettings({
    ...github.credentials(kind),
    REMIT_GITHUB_WEBHOOK_SECRET: undefined,
    REMIT_GITHUB_POLL_SECONDS: pollSeconds,
  })
  const listed = [...missing, ...names].map((name) => `${name}: {}`)
  const policy = parsePolicy(`repositories: { ${listed.join(', ')} }`)
  const [stored, memory, problems] = [new Map(), new Map(), []]
  const listener = {
    store: async (triggers) => triggers.forEach((it) => stored.set(it.id, it.body)),
    missedEventsToken: async () => '',
    policy: async () => policy,
    loadState: async (key) => memory.get(key),
    saveState: async (key, value) => void memory.set(key, value),
    report: async (problem) => void problems.push(problem),
  }
  let stop
  function start() {
    const stopping = new AbortController()
    const listening = makeGitHub(settings).source.listen(listener, stopping.signal)
    stop = () => (stopping.abort(), listening)
  }
  onTestFinished(async () => {
    await stop()
    await github.close()
    expect(github.violations).toEqual([])
  })

  /** Resolves when each repository has been read since it was called. */
  function allRead() {
    const nowMs = Date.now()
    return until(() => names.every((name) => memory.get(`cursor:${name}`)?.readAtMs > nowMs))
  }
  async function rounds(count) {
    const from = github.requests.length
    await until(() => github.requests.slice(from).filter(isRound).length >= count)
  }
  const found = (text) => until(() => stored.values().some((it) => it.text === text))
  const used = (resource) =>
    github.allowances().find((it) => it.resource === resource && it.holder !== 'app')?.used
  start()
  await allRead()
  return {
    github,
    repositories,
    issues,
    stored,
    problems,
    start,
    stop: () => stop(),
    allRead,
    rounds,
    found,
    used,
  }
}

const THREE = ['acme/a', 'acme/b', 'acme/c']

test.each(['app', 'token', 'fine-grained'])(
  'by %s, idle private repositories use none of the REST limit',
  async (kind) => {
    const { github, allRead, used } = await startPolling(kind, THREE)
    github.reportQuota()
    github.advanceClock({ seconds: 5 })
    await allRead()
    await allRead()
    expect(used('core')).toBe(0)
  },
)

test('a restart keeps the ETags, and finds what happened meanwhile', async () => {
  const { github, issues, start, stop, allRead, found } = await startPolling('token', THREE)
  await stop()
  await issues[1].comment('ada', 'Meanwhile')
  const from = github.requests.length
  start()
  await found('Meanwhile')
  await allRead()
  const ofIdle = github.requests
    .slice(from)
    .filter(({ path, status }) => status && /acme\/[ac]\b/.test(path))
  expect(new Set(ofIdle.map(({ status }) => status))).toEqual(new Set([304]))
})

test('each installation gets one query a round, and the repositories that changed are read', async () => {
  const names = ['acme/a', 'acme/b', 'globex/c']
  const { github, issues, found, start, stop, stored } = await startPolling('app', names)
  await stop()
  // A first read with a new token uses up what routine reads may spend of this limit for minutes.
  github.reportQuota({ limit: 100 })
  start()
  await issues[1].comment('ada', 'First')
  await found('First')
  await Promise.all([issues[1].comment('ada', 'Second'), issues[2].label('ada', 'remit')])
  await Promise.all([found('Second'), found('remit')])
  expect(stored.size).toBe(3)
  const asked = github.requests.filter(isRound).map(({ body }) => body.query)
  expect(new Set(asked)).toEqual(new Set([names.slice(0, 2), names.slice(2)].map(summariesQuery)))
})

test('what no summary shows is found: a late check, and an edit of an inline comment', async () => {
  const { github, repositories, stored, found, allRead } = await startPolling('app', THREE)
  const [shop, idle] = repositories
  await shop.push('ada', 'feature', { 'a.txt': 'one\n' })
  const pull = await shop.openPullRequest('ada', { head: 'feature' })
  const { comments } = await pull.review('bob', {
    body: 'Hm',
    comments: [{ path: 'a.txt', line: 1, body: 'Why?' }],
  })
  await found('Hm')
  github.advanceClock({ minutes: 20 })
  await allRead()
  await comments[0].edit('bob', '@remit why?')
  await idle.reportCheck('main', { result: 'failure' })
  await found('@remit why?')
  await until(() => stored.values().some(({ result }) => result === 'failed'))
})

test('polling stops at its reserve in the middle of a read, and says so', async () => {
  const { github, issues, problems, start, stop, used } = await startPolling('token', THREE, {
    missing: ['acme/gone'],
  })
  await stop()
  for (const issue of issues) await issue.comment('ada', 'Hello')
  github.reportQuota({ remaining: 1005 })
  start()
  await until(() => problems.at(-1)?.includes('left to Tickets'))
  await until(() => github.requests.every(({ status }) => status))
  expect(problems.at(-1)).toMatch(/^acme\/gone, acme\/a, acme\/b and 1 more cannot be polled\. /)
  expect(5000 - used('core')).toBeGreaterThanOrEqual(1000)
})

test.each(['app', 'token'])(
  'by %s, a deleted repository is reported, backs off, holds up no other, and is back at once',
  async (kind) => {
    const { github, repositories, issues, problems, rounds, found } = await startPolling(
      kind,
      THREE,
      { missing: ['acme/never'] },
    )
    const restore = repositories[0].delete()
    const from = github.requests.length
    await until(() => problems.at(-1)?.includes('acme/a cannot be polled. GitHub refused'))
    await issues[1].comment('ada', 'Still here')
    await found('Still here')
    await rounds(20)
    const tries = github.requests
      .slice(from)
      .filter(({ path }) => path === '/repos/acme/a' || path === '/repos/acme/a/installation')
    expect(tries.length).toBeLessThan(github.requests.slice(from).filter(isRound).length / 2)

    restore()
    await issues[0].comment('ada', 'Back')
    await found('Back')
    await until(() => !problems.at(-1).includes('acme/a '))
  },
)

test('a repository that does not answer holds up no other', async () => {
  const { github, issues, found } = await startPolling('token', THREE)
  const held = github.hold(COMMENTS, { times: 1 })
  await held.reached
  const { path } = github.requests.findLast(({ route }) => route === COMMENTS)
  await issues[path.includes('acme/a') ? 1 : 0].comment('ada', 'Hello')
  await found('Hello')
  expect(github.requests.find((it) => it.path === path && !it.status)).toBeDefined()
  held.release()
})

test('while rounds fail, that is reported and routine reads go on', async () => {
  const { github, repositories, stored, problems } = await startPolling('token', THREE)
  const outage = github.fail(QUERY, {
    status: 200,
    message: 'Something went wrong',
    times: Infinity,
  })
  await until(() => problems.at(-1)?.includes('Something went wrong'))
  await repositories[2].reportCheck('main', { kind: 'status' })
  await until(() => stored.size === 1)
  outage.release()
  await until(() => problems.at(-1) === null)
})

test('the largest query costs one point, and one more repository would make it two', async () => {
  const github = await startGitHub()
  onTestFinished(() => github.close())
  const authorization = `token ${github.credentials('token').REMIT_GITHUB_TOKEN}`
  async function pointsFor(length) {
    github.reportQuota()
    const { headers } = await fetch(`${github.url}/graphql`, {
      method: 'POST',
      headers: { authorization, 'content-type': 'application/json' },
      body: JSON.stringify({ query: summariesQuery(Array(length).fill('acme/a')) }),
    })
    return Number(headers.get('x-ratelimit-used'))
  }
  expect(await pointsFor(MAX_SUMMARIES_PER_QUERY)).toBe(1)
  expect(await pointsFor(MAX_SUMMARIES_PER_QUERY + 1)).toBe(2)
})

test('a failing search for edited reviews is reported until it succeeds', async () => {
  const { github, repositories, problems, allRead } = await startPolling('app', THREE)
  const [shop] = repositories
  await shop.push('ada', 'feature', { 'a.txt': 'one\n' })
  const pull = await shop.openPullRequest('ada', { head: 'feature', title: 'Add one' })
  const review = await pull.review('bob', { body: 'Hm' })
  await allRead()
  github.advanceClock({ minutes: 30 })
  await allRead()

  const route = 'GET /repos/{owner}/{repo}/issues/{issue_number}'
  const fault = github.fail(route, { status: 422, times: Infinity })
  await review.edit('bob', '@remit rename it')
  await until(() => problems.some((it) => /acme\/a .*edited reviews/.test(it)))
  fault.release()
  await until(() => problems.at(-1) === null)
})
