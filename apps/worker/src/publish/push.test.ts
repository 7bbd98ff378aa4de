import { expect, test } from 'vitest'
import { makeGitWorld } from '../../../../test/support/git-world.ts'
import { pushCommit } from './push.ts'

const branch = '-fix/登录#7'

async function setUp() {
  const world = await makeGitWorld()
  const { sh, mirror, remote } = world
  await mirror.fetch(remote, ['refs/heads/main'])
  const ours = await world.work('put a 1; save')
  const push = (target = {}) =>
    pushCommit(mirror, ours, { remote, branch, defaultBranch: 'main', ...target })
  const tip = (name = branch) => sh('git -C ../remote.git rev-parse "refs/heads/$1"', name)
  const teammatePushes = (from) =>
    sh(
      'git reset -q --hard "$1"; put b 1; save; git push -q origin "HEAD:refs/heads/$2"; git rev-parse HEAD',
      from,
      branch,
    )
  return { ...world, ours, push, tip, teammatePushes }
}

test('pushes once, however often it is asked and whatever came after', async () => {
  const { ours, push, tip, teammatePushes } = await setUp()
  expect(await push()).toEqual({ kind: 'pushed' })
  expect(await tip()).toBe(ours.commit)
  expect(await push()).toEqual({ kind: 'pushed' })
  const later = await teammatePushes(ours.commit)
  expect(await push()).toEqual({ kind: 'pushed' })
  expect(await tip()).toBe(later)
})

test("never overwrites a person's commit", async () => {
  const { base, push, tip, teammatePushes } = await setUp()
  const theirs = await teammatePushes(base)
  expect(await push()).toEqual({ kind: 'behind' })
  expect(await tip()).toBe(theirs)
})

test('never pushes to the default branch', async () => {
  const { base, push, tip } = await setUp()
  expect(await push({ branch: 'main' })).toMatchObject({ kind: 'rejected' })
  await expect(push({ branch: 'x:refs/heads/main' })).rejects.toThrow('not a ref name')
  expect(await tip('main')).toBe(base)
})

test("passes on the remote's refusal, without the credential", async () => {
  const { sh, remote, push } = await setUp()
  await sh(
    'put ../remote.git/hooks/pre-receive "$1"; chmod +x ../remote.git/hooks/pre-receive',
    '#!/bin/sh\necho "$TOKEN may not change workflows"; exit 1',
  )
  expect(await push({ remote: { ...remote, env: { TOKEN: 'dummy-12345' } } })).toEqual({
    kind: 'rejected',
    detail:
      '[remote rejected] (pre-receive hook declined)\nremote: [masked-by-remit] may not change workflows',
  })
})

test('throws when the remote cannot be reached', async () => {
  const { remote, push } = await setUp()
  await expect(push({ remote: { url: `${remote.url}.gone`, env: {} } })).rejects.toThrow(
    'git push failed',
  )
})
