import { createAppAuth } from '@octokit/auth-app'
import { Octokit } from '@octokit/rest'
import { afterAll, afterEach, beforeEach, expect, test } from 'vitest'
import { startGitHub } from '../index.ts'
import { EVENTS } from './emit.ts'
import { routes } from './routes/index.ts'

const repo = { owner: 'acme', repo: 'shop' }
const log = { debug() {}, info() {}, warn() {}, error() {} }
let github, shop, app, api

const client = (options) => new Octokit({ baseUrl: github.url, log, ...options })
const userClient = () => client({ auth: github.credentials('token').REMIT_GITHUB_TOKEN })
const refusal = (request) =>
  request.then(
    () => expect.unreachable('The request was accepted'),
    (error) => ({ ...error.response.data, status: error.status }),
  )

async function openPull() {
  await shop.push('alice', 'fix', { 'cart.js': 'one\n2\nthree\n' })
  return shop.openPullRequest('alice', { head: 'fix' })
}

const exercised = new Set()

beforeEach(async () => {
  github = await startGitHub()
  shop = await github.createRepository('acme/shop', {
    files: { 'cart.js': 'one\ntwo\nthree\n', 'old.md': 'Moves.\n', 'gone.md': 'Goes.\n' },
    writers: ['alice'],
  })
  const settings = github.credentials('app')
  const auth = {
    appId: settings.REMIT_GITHUB_APP_ID,
    privateKey: settings.REMIT_GITHUB_PRIVATE_KEY,
  }
  app = client({ authStrategy: createAppAuth, auth })
  const { data } = await app.apps.getRepoInstallation(repo)
  api = client({ authStrategy: createAppAuth, auth: { ...auth, installationId: data.id } })
})

afterEach(async () => {
  await github.close()
  for (const { route, status } of github.requests) if (status < 400) exercised.add(route)
  for (const { event, action } of github.deliveries)
    exercised.add(action ? `${event}.${action}` : event)
  expect(github.violations).toEqual([])
})

// When the whole file has run, no route or event may have escaped the schemas.
afterAll(({}, file) => {
  if (file.tasks.some(({ mode }) => mode === 'skip')) return
  expect([...Object.keys(routes), ...EVENTS].filter((name) => !exercised.has(name))).toEqual([])
})

test('the App and the token each learn who they are', async () => {
  expect((await app.apps.getAuthenticated()).data.slug).toBe('remit')
  expect((await api.users.getByUsername({ username: 'remit[bot]' })).data.type).toBe('Bot')
  expect((await userClient().users.getAuthenticated()).data.login).toBe('remit')
  expect((await refusal(api.users.getAuthenticated())).status).toBe(403)
  expect((await refusal(api.users.getByUsername({ username: 'nobody' }))).status).toBe(404)
})

test('an installation token is long, and dies after an hour', async () => {
  const { token } = await api.auth({ type: 'installation' })
  expect(token).toMatch(/^ghs_\d+_[\w.-]{500,}$/)
  const holder = client({ auth: token })
  github.advanceClock({ minutes: 59 })
  expect((await holder.repos.get(repo)).data.clone_url).toBe(shop.cloneUrl)
  github.advanceClock({ minutes: 2 })
  expect(await refusal(holder.repos.get(repo))).toMatchObject({ message: 'Bad credentials' })

  const fresh = await api.auth({ type: 'installation', refresh: true })
  expect((await client({ auth: fresh.token }).repos.get(repo)).status).toBe(200)
})

test('a token reaches only its own repositories and permissions', async () => {
  await github.createRepository('acme/vault', { private: true })
  await github.createRepository('other/site', { installed: false })
  const narrowed = async (options) =>
    client({ auth: (await api.auth({ type: 'installation', ...options })).token })
  const vault = { ...repo, repo: 'vault' }

  expect((await api.repos.get(vault)).data.private).toBe(true)
  const shopOnly = await narrowed({ repositoryNames: ['shop'] })
  expect((await refusal(shopOnly.repos.get(vault))).status).toBe(404)
  const reader = await narrowed({ permissions: { issues: 'read' } })
  expect((await refusal(reader.issues.create({ ...repo, title: 'No' }))).status).toBe(403)
  expect((await refusal(narrowed({ permissions: { workflows: 'write' } }))).status).toBe(422)
  const lookup = app.apps.getRepoInstallation({ owner: 'other', repo: 'site' })
  expect((await refusal(lookup)).status).toBe(404)
})

test('a stranger has read permission, and a maintainer write', async () => {
  const issue = await shop.openIssue('mallory', { title: 'Hello' })
  shop.setPermission('bob', 'maintain')
  const of = async (username) =>
    (await api.repos.getCollaboratorPermissionLevel({ ...repo, username })).data
  expect(await of(issue.author)).toMatchObject({ permission: 'read' })
  expect(await of('Alice')).toMatchObject({ permission: 'write' })
  expect(await of('bob')).toMatchObject({ permission: 'write', role_name: 'maintain' })
})

test('issues are opened, edited, closed and listed', async () => {
  await api.issues.create({ ...repo, title: 'First' })
  const second = await shop.openIssue('alice', { title: 'Second', body: 'Text' })
  await second.edit('alice', { body: 'Better text' })
  await second.close('alice')
  const titles = async (query) =>
    (await api.issues.listForRepo({ ...repo, ...query })).data.map(({ title }) => title)

  expect(await titles({})).toEqual(['First'])
  expect(await titles({ state: 'all' })).toEqual(['Second', 'First'])
  await second.reopen('alice')
  const { data } = await api.issues.get({ ...repo, issue_number: second.number })
  expect(data).toMatchObject({ body: 'Better text', state: 'open', user: { login: 'alice' } })
})

test('comments come in linked pages, and an edit brings one back under since', async () => {
  const issue = await shop.openIssue('alice', { title: 'Busy' })
  const where = { ...repo, issue_number: issue.number }
  for (let count = 0; count < 105; count++) await issue.comment('alice', `Comment ${count}`)

  expect((await api.issues.listComments(where)).data).toHaveLength(30)
  expect((await api.issues.listComments({ ...where, per_page: 500 })).data).toHaveLength(100)
  const all = await api.paginate(api.issues.listComments, { ...where, per_page: 50 })
  expect(all.map(({ id }) => id)).toEqual(issue.comments.map(({ id }) => id))

  github.advanceClock({ minutes: 10 })
  await issue.comments[3].edit('alice', 'Edited')
  const since = new Date(Date.now() + 300_000).toISOString()
  const { data } = await api.issues.listCommentsForRepo({ ...repo, since })
  expect(data.map(({ body }) => body)).toEqual(['Edited'])
})

test('a comment is written, edited and deleted, up to 65,536 characters', async () => {
  const issue = await shop.openIssue('alice', { title: 'Long' })
  const write = (body) => api.issues.createComment({ ...repo, issue_number: issue.number, body })
  expect((await refusal(write('x'.repeat(65_537)))).errors[0].message).toMatch(/too long/)
  const where = { ...repo, comment_id: (await write('字'.repeat(65_536))).data.id }

  await api.issues.updateComment({ ...where, body: 'Short' })
  expect((await api.issues.getComment(where)).data.body).toBe('Short')
  expect(issue.comments).toMatchObject([{ author: 'remit[bot]', body: 'Short' }])
  await api.issues.deleteComment(where)
  expect((await refusal(api.issues.getComment(where))).status).toBe(404)
})

test('a reaction is added once', async () => {
  const issue = await shop.openIssue('alice', { title: 'Look' })
  const comment = await issue.comment('alice', 'Here')
  const react = () =>
    api.reactions.createForIssueComment({ ...repo, comment_id: comment.id, content: 'eyes' })
  expect([(await react()).status, (await react()).status]).toEqual([201, 200])
  await api.reactions.createForIssue({ ...repo, issue_number: issue.number, content: '+1' })
  expect(comment.reactions).toEqual([{ user: 'remit[bot]', content: 'eyes' }])
  expect(issue.reactions).toEqual([{ user: 'remit[bot]', content: '+1' }])
})

test('a pull request needs a pushed branch with commits, and no twin', async () => {
  const create = (head, base = 'main') => api.pulls.create({ ...repo, title: 'Fix', head, base })
  const reason = async (request) => (await refusal(request)).errors[0]
  expect(await reason(create('fix'))).toMatchObject({ field: 'head', code: 'invalid' })
  await shop.push('alice', 'fix', { 'new.js': '' })
  expect(await reason(create('fix', 'nowhere'))).toMatchObject({ field: 'base' })
  expect((await reason(create('main', 'fix'))).message).toBe('No commits between fix and main')

  const outcomes = await Promise.allSettled([create('fix'), create('acme:fix')])
  const twin = outcomes.find(({ status }) => status === 'rejected')
  expect(twin.reason.message).toContain('A pull request already exists for acme:fix.')
  const count = async (head) => (await api.pulls.list({ ...repo, head })).data.length
  expect([await count('acme:fix'), await count('acme:other')]).toEqual([1, 0])
})

test('drafts are refused where the plan has none', async () => {
  const plain = await github.createRepository('acme/plain', { drafts: false })
  await plain.push('alice', 'fix', { 'new.js': '' })
  const pull = { owner: 'acme', repo: 'plain', title: 'Fix', head: 'fix', base: 'main' }
  expect((await refusal(api.pulls.create({ ...pull, draft: true }))).status).toBe(422)
  expect((await api.pulls.create(pull)).data.draft).toBe(false)
})

test('a draft shows its files and diff, follows its branch, and is merged', async () => {
  const head = 'fix/登录#7'
  const files = { 'cart.js': 'one\n2\n', 'old.md': null, '新.md': 'Moves.\n', 'gone.md': null }
  await shop.push('alice', head, files)
  await api.pulls.create({ ...repo, title: 'Fix', head, base: 'main', draft: true })
  const [pull] = shop.pullRequests
  const where = { ...repo, pull_number: pull.number }

  expect((await api.pulls.listFiles(where)).data).toMatchObject([
    { filename: 'cart.js', status: 'modified', additions: 1, deletions: 2 },
    { filename: 'gone.md', status: 'removed', patch: '@@ -1 +0,0 @@\n-Goes.' },
    { filename: '新.md', status: 'renamed', previous_filename: 'old.md' },
  ])
  const diff = await api.pulls.get({ ...where, mediaType: { format: 'diff' } })
  expect(diff.data).toContain('-two\n-three\n+2\n')

  const sha = await shop.push('alice', head, { 'more.js': 'more\n' })
  expect((await api.pulls.get(where)).data).toMatchObject({
    draft: true,
    commits: 2,
    head: { sha },
  })
  await pull.merge('alice')
  expect((await api.pulls.get(where)).data).toMatchObject({ state: 'closed', merged: true })
  expect(await shop.readFile('main', 'more.js')).toBe('more\n')
  expect(await shop.readFile('main', 'gone.md')).toBeUndefined()
  expect((await refusal(api.pulls.update({ ...where, state: 'open' }))).status).toBe(422)
})

test('a pull request is edited, closed, reopened and sent for review', async () => {
  const pull = await openPull()
  const where = { ...repo, pull_number: pull.number }
  await shop.push('alice', 'release', { VERSION: '1\n' })
  await api.pulls.update({ ...where, title: 'Better', base: 'release', state: 'closed' })
  expect(pull).toMatchObject({ title: 'Better', base: 'release', state: 'closed', merged: false })
  const headSha = await shop.push('alice', 'fix', { 'late.js': '' })
  await api.pulls.update({ ...where, state: 'open' })
  expect(pull).toMatchObject({ state: 'open', headSha })

  shop.setPermission('bob', 'write')
  const ask = (reviewer) => api.pulls.requestReviewers({ ...where, reviewers: [reviewer] })
  expect((await refusal(ask('alice'))).message).toMatch(/author/)
  expect((await refusal(ask('mallory'))).message).toMatch(/collaborators/)
  await ask('bob')
  expect(pull.requestedReviewers).toEqual(['bob'])
})

test('a fork’s pull request has its own head, even one called main', async () => {
  const fork = await shop.fork('mallory')
  await fork.push('mallory', 'main', { 'cart.js': 'first\n' })
  const pull = await shop.openPullRequest('mallory', { head: 'mallory:main' })
  await fork.push('mallory', 'main', { 'cart.js': 'second\n' })

  const { data } = await api.pulls.get({ ...repo, pull_number: pull.number })
  expect(data.head).toMatchObject({ ref: 'main', repo: { full_name: 'mallory/shop', fork: true } })
  expect(await shop.readFile('refs/pull/1/head', 'cart.js')).toBe('second\n')
  expect(shop.refUpdates).toEqual([])
  const forked = await api.repos.get({ owner: 'mallory', repo: 'shop' })
  expect(forked.data.parent.full_name).toBe('acme/shop')
})

test('a review has inline comments, and only the top one of a thread takes replies', async () => {
  const pull = await openPull()
  const where = { ...repo, pull_number: pull.number }
  const review = await pull.review('bob', {
    event: 'REQUEST_CHANGES',
    comments: [{ path: 'cart.js', line: 2, body: 'Spell it.' }],
  })
  const [top] = review.comments
  const ofReview = { ...where, review_id: review.id }
  expect(JSON.parse(review.delivery.body).review).toMatchObject({
    state: 'changes_requested',
    body: null,
  })
  expect((await api.pulls.getReview(ofReview)).data.state).toBe('CHANGES_REQUESTED')
  expect((await api.pulls.listCommentsForReview(ofReview)).data).toMatchObject([
    { position: 3, diff_hunk: '@@ -1,3 +1,3 @@\n one\n-two\n+2' },
  ])

  const replyTo = (comment_id) =>
    api.pulls.createReplyForReviewComment({ ...where, comment_id, body: 'Done.' })
  const reply = { ...repo, comment_id: (await replyTo(top.id)).data.id }
  expect((await refusal(replyTo(reply.comment_id))).status).toBe(422)
  await api.pulls.updateReviewComment({ ...reply, body: 'Spelled.' })
  await api.reactions.createForPullRequestReviewComment({ ...reply, content: 'eyes' })
  await pull.reviewComments[1].reply('bob', 'Thanks.')

  expect((await api.pulls.getReviewComment(reply)).data.reactions.eyes).toBe(1)
  expect((await api.pulls.listReviews(where)).data).toHaveLength(3)
  expect((await api.pulls.listReviewComments(where)).data).toMatchObject([
    { body: 'Spell it.', line: 2 },
    { body: 'Spelled.', in_reply_to_id: top.id },
    { body: 'Thanks.', in_reply_to_id: top.id },
  ])

  await api.pulls.deleteReviewComment(reply)
  expect((await refusal(api.pulls.getReviewComment(reply))).status).toBe(404)
})

test('an inline comment must be on a line of the diff', async () => {
  const { number } = await openPull()
  const review = (line) =>
    api.pulls.createReview({
      ...repo,
      pull_number: number,
      event: 'COMMENT',
      comments: [{ path: 'cart.js', line, body: 'Here.' }],
    })
  expect((await refusal(review(4))).errors).toEqual(['Line could not be resolved'])
  expect((await review(3)).data.state).toBe('COMMENTED')
})

test("an edit to a review's summary is sent as an event, and does not update the pull request", async () => {
  const pull = await openPull()
  const where = { ...repo, pull_number: pull.number }
  const review = await pull.review('bob', { body: 'Hm.' })
  const updatedAt = async () => (await api.pulls.get(where)).data.updated_at
  const before = await updatedAt()
  github.advanceClock({ minutes: 1 })

  await review.edit('bob', 'Fine.')
  expect(JSON.parse(pull.reviews[0].delivery.body)).toMatchObject({
    action: 'edited',
    changes: { body: { from: 'Hm.' } },
  })
  expect((await api.pulls.listReviews(where)).data).toMatchObject([{ body: 'Fine.' }])
  expect(await updatedAt()).toBe(before)
})

test('a pending review can be deleted, or submitted once', async () => {
  const where = { ...repo, pull_number: (await openPull()).number }
  const draft = async () => {
    const { data } = await api.pulls.createReview({ ...where, body: 'Looks fine.' })
    expect(data.state).toBe('PENDING')
    return { ...where, review_id: data.id }
  }
  await api.pulls.deletePendingReview(await draft())
  expect((await api.pulls.listReviews(where)).data).toEqual([])

  const review = await draft()
  const submit = () => api.pulls.submitReview({ ...review, event: 'COMMENT' })
  expect((await submit()).data.state).toBe('COMMENTED')
  expect((await refusal(submit())).status).toBe(422)
  expect((await refusal(api.pulls.deletePendingReview(review))).status).toBe(422)
})

test('a comment on a pull request is marked as one', async () => {
  const comment = await (await openPull()).comment('alice', 'Ready')
  expect(JSON.parse(comment.delivery.body).issue.pull_request.url).toMatch(/pulls\/1$/)
})

test("a label is in its issue's history, with whoever added it", async () => {
  const issue = await shop.openIssue('alice', { title: 'Slow' })
  for (const each of [issue, await openPull()]) {
    await each.label('bob', 'bug')
    const { data } = await api.issues.listEvents({ ...repo, issue_number: each.number })
    expect(data).toMatchObject([{ actor: { login: 'bob' }, label: { name: 'bug' } }])
  }
})

test('a list is not sent again until it changes', async () => {
  const pull = await openPull()
  const { etag } = (await api.pulls.listReviewCommentsForRepo(repo)).headers
  const again = () =>
    api.pulls.listReviewCommentsForRepo({ ...repo, headers: { 'if-none-match': etag } })
  await expect(again()).rejects.toMatchObject({ status: 304 })
  await pull.review('bob', { comments: [{ path: 'cart.js', line: 2, body: 'Why?' }] })
  expect((await again()).data).toMatchObject([{ body: 'Why?' }])
})

test("a branch's head has its check runs, their logs and its statuses", async () => {
  await shop.reportCheck('main', { result: 'failure', log: 'It broke.' })
  await shop.reportCheck('main', { kind: 'status', name: 'deploy' })
  const head = {
    ...repo,
    ref: (await api.git.getRef({ ...repo, ref: 'heads/main' })).data.object.sha,
  }

  const [run] = (await api.checks.listForRef(head)).data.check_runs
  expect(run).toMatchObject({ name: 'test', conclusion: 'failure' })
  const log = await api.actions.downloadJobLogsForWorkflowRun({ ...repo, job_id: run.id })
  expect(log.data).toContain('It broke.')
  expect((await api.repos.getCombinedStatusForRef(head)).data.state).toBe('success')
})

test('a commit keeps every run, and a queued job has a run but no check run', async () => {
  const ref = await shop.push('alice', 'fix', { 'docs/a.md': 'Hello' })
  for (const result of ['failure', 'success', 'queued']) await shop.reportCheck(ref, { result })

  const { check_runs } = (await api.checks.listForRef({ ...repo, ref })).data
  expect(check_runs.map(({ conclusion }) => conclusion)).toEqual(['success', 'failure'])
  expect((await api.checks.listSuitesForRef({ ...repo, ref })).data.total_count).toBe(3)
  const runs = await api.actions.listWorkflowRunsForRepo({ ...repo, head_sha: ref })
  const [{ id, status }] = runs.data.workflow_runs
  expect(status).toBe('queued')
  expect((await api.actions.getWorkflowRun({ ...repo, run_id: id })).data.head_sha).toBe(ref)
  expect((await api.actions.listJobsForWorkflowRun({ ...repo, run_id: id })).data.jobs).toEqual([])
})

test('collaborators are listed, and a second `repo:` widens a search', async () => {
  const { data } = await api.repos.listCollaborators(repo)
  expect(data.map(({ login }) => login)).toEqual(['remit', 'alice'])
  for (const each of [shop, await github.createRepository('acme/api')])
    await each.openIssue('alice', { title: 'Wrong total' })
  const count = async (q) => (await api.request('GET /search/issues', { q })).data.total_count
  expect(await count('is:issue total repo:acme/shop')).toBe(1)
  expect(await count('is:issue total repo:acme/shop repo:acme/api')).toBe(2)
})

test('a folder is listed, and a file is given in base64', async () => {
  const ref = await shop.push('alice', 'fix', { 'docs/a.md': 'Hello' })
  const read = async (path) => (await api.repos.getContent({ ...repo, ref, path })).data
  expect(await read('docs')).toMatchObject([{ path: 'docs/a.md' }])
  expect(atob((await read('docs/a.md')).content)).toBe('Hello')
})

test('GraphQL takes a pull request out of draft', async () => {
  await shop.push('alice', 'fix', { 'cart.js': 'mended\n' })
  const draft = { ...repo, title: 'Fix', head: 'fix', base: 'main', draft: true }
  const { node_id: id } = (await api.pulls.create(draft)).data
  await api.graphql(
    'mutation ($id: ID!) { markPullRequestReadyForReview(input: { pullRequestId: $id }) { clientMutationId } }',
    { id },
  )
  expect(shop.pullRequests[0].draft).toBe(false)
})

test("an App's commit is verified only if it names no author, and its branch can be deleted", async () => {
  const [{ sha: parent }] = await shop.commits('main')
  const { data: base } = await api.git.getCommit({ ...repo, commit_sha: parent })
  const entry = { path: 'old.md', mode: '100644', type: 'blob', sha: null }
  const { data: tree } = await api.git.createTree({
    ...repo,
    base_tree: base.tree.sha,
    tree: [entry],
  })
  const verified = async (fields = {}) => {
    const draft = { ...repo, message: 'Remove', tree: tree.sha, parents: [parent], ...fields }
    return (await api.git.createCommit(draft)).data.verification.verified
  }
  expect([base.verification.verified, await verified()]).toEqual([false, true])
  expect(await verified({ author: { name: 'Bo', email: 'bo@example.com' } })).toBe(false)

  await shop.push('alice', 'fix', { 'new.md': 'New.\n' })
  await api.git.deleteRef({ ...repo, ref: 'heads/fix' })
  expect(await shop.branches()).toEqual(['main'])
  expect((await refusal(api.git.deleteRef({ ...repo, ref: 'heads/fix' }))).status).toBe(422)
})

test("a branch's rules lead to their ruleset, and an account lists its signing keys", async () => {
  shop.addRuleset([{ type: 'required_signatures' }])
  const { data: rules } = await api.repos.getBranchRules({ ...repo, branch: 'main' })
  expect(rules).toMatchObject([{ type: 'required_signatures' }])
  const { data } = await api.repos.getRepoRuleset({ ...repo, ruleset_id: rules[0].ruleset_id })
  expect(data.enforcement).toBe('active')
  expect((await api.users.listSshSigningKeysForUser({ username: 'alice' })).data).toEqual([])
})

test('an issue is labelled and closed', async () => {
  const issue = await shop.openIssue('alice', { title: 'Wrong total' })
  const which = { ...repo, issue_number: issue.number }
  await api.issues.addLabels({ ...which, labels: ['bug'] })
  await api.issues.update({ ...which, state: 'closed' })
  expect([issue.labels, issue.state]).toEqual([['bug'], 'closed'])
})
