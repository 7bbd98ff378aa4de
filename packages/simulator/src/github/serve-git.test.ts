import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { createAppAuth } from '@octokit/auth-app'
import { Octokit } from '@octokit/rest'
import { afterEach, beforeEach, expect, test } from 'vitest'
import { startGitHub } from '../index.ts'
import { runGit } from './git/git.ts'

let github, shop, directory, token

function git(...args) {
  const header = `Authorization: Basic ${btoa(`x-access-token:${token}`)}`
  const settings = [`http.extraheader=${header}`, 'user.name=Remit', 'user.email=remit@example.com']
  return runGit('git', [...settings.flatMap((each) => ['-c', each]), ...args], {
    cwd: directory,
    env: { GIT_TERMINAL_PROMPT: '0' },
  })
}

async function commit(path, content) {
  await mkdir(dirname(join(directory, path)), { recursive: true })
  await writeFile(join(directory, path), content)
  await git('add', '.')
  await git('commit', '-m', `Write ${path}`)
  return (await git('rev-parse', 'HEAD')).stdout
}

beforeEach(async () => {
  github = await startGitHub()
  shop = await github.createRepository('acme/shop')
  const settings = github.credentials('app')
  const auth = {
    appId: settings.REMIT_GITHUB_APP_ID,
    privateKey: settings.REMIT_GITHUB_PRIVATE_KEY,
  }
  const app = new Octokit({ baseUrl: github.url, authStrategy: createAppAuth, auth })
  const { data } = await app.apps.getRepoInstallation({ owner: 'acme', repo: 'shop' })
  token = (await app.auth({ type: 'installation', installationId: data.id })).token
  directory = await mkdtemp(join(tmpdir(), 'remit-clone-'))
  await git('clone', shop.cloneUrl, '.')
})

afterEach(async () => {
  await github.close()
  await rm(directory, { recursive: true })
  expect(github.violations).toEqual([])
})

test('a push moves the pull request and is announced', async () => {
  const before = await commit('a.txt', 'a')
  await git('push', 'origin', 'HEAD:refs/heads/fix')
  const pull = await shop.openPullRequest('alice', { head: 'fix' })
  const after = await commit('b.txt', 'b')
  await git('push', 'origin', 'HEAD:fix')

  expect(pull).toMatchObject({ headSha: after, files: ['a.txt', 'b.txt'] })
  expect((await git('ls-remote', 'origin', 'refs/pull/1/head')).stdout).toContain(after)
  expect(await shop.branches()).toEqual(['fix', 'main'])
  expect(github.deliveries.slice(-2).map(({ body }) => JSON.parse(body))).toMatchObject([
    { action: 'synchronize', before, after, sender: { login: 'remit[bot]' } },
    { ref: 'refs/heads/fix', forced: false, commits: [{ id: after, message: 'Write b.txt' }] },
  ])
})

test('a forced push is recorded as one, and deleting the branch closes its pull request', async () => {
  await shop.push('alice', 'fix', { 'a.txt': 'a' })
  const pull = await shop.openPullRequest('alice', { head: 'fix' })
  await commit('b.txt', 'b')
  await expect(git('push', 'origin', 'HEAD:fix')).rejects.toThrow(/rejected/)
  await git('push', '--force', 'origin', 'HEAD:fix')
  await shop.deleteBranch('alice', 'fix')

  expect(shop.refUpdates).toMatchObject([
    { pusher: 'alice', forced: false },
    { pusher: 'remit[bot]', forced: true },
    { pusher: 'alice', after: '0'.repeat(40) },
  ])
  expect(pull.state).toBe('closed')
})

test('an expired token can neither fetch nor push', async () => {
  await commit('a.txt', 'a')
  github.advanceClock({ minutes: 70 })
  await expect(git('fetch')).rejects.toThrow(/could not read Username/)
  await expect(git('push')).rejects.toThrow(/could not read Username/)
  expect(shop.refUpdates).toEqual([])
})

test('without a token, only a public repository can be fetched, and nothing pushed', async () => {
  const vault = await github.createRepository('acme/vault', { private: true })
  const anonymous = (...args) => git('-c', 'http.extraheader=', ...args)
  await commit('a.txt', 'a')
  await anonymous('fetch')
  await expect(anonymous('fetch', vault.cloneUrl)).rejects.toThrow(/could not read Username/)
  await expect(anonymous('push')).rejects.toThrow(/could not read Username/)
})

test('pushing needs write permission, which a fork does not give', async () => {
  const fork = await shop.fork('mallory')
  await commit('a.txt', 'a')
  await expect(git('push', fork.cloneUrl, 'main')).rejects.toThrow(/denied to remit\[bot\]/)

  token = github.credentials('token').REMIT_GITHUB_TOKEN
  shop.setPermission('remit', 'read')
  await expect(git('push')).rejects.toThrow(/denied to remit/)
  shop.setPermission('remit', 'write')
  await git('push')
  expect(await shop.readFile('main', 'a.txt')).toBe('a')
})

test('a pull request’s ref cannot be pushed to, and the App cannot change a workflow', async () => {
  await expect(git('push', 'origin', 'HEAD:refs/pull/1/head')).rejects.toThrow(/hidden ref/)
  await commit('.github/workflows/ci.yml', 'on: push\n')
  await expect(git('push')).rejects.toThrow(/ci.yml` without `workflows` permission/)
  expect(shop.refUpdates).toEqual([])
})

test('a push can land although its answer is lost', async () => {
  const after = await commit('a.txt', 'a')
  github.dropResponse('git push', { times: Infinity })
  await expect(git('push')).rejects.toThrow(/hung up|RPC failed/)
  expect(shop.refUpdates).toMatchObject([{ ref: 'refs/heads/main', after }])
})
