import { once } from 'node:events'
import { readdir } from 'node:fs/promises'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { makeGitWorld } from '../../../../../test/support/git-world.ts'
import { hostGit } from './host-git.ts'
import { filesOf, makeMirrors } from './mirror.ts'

const MAIN = 'refs/heads/main'
const has = async (mirror, commit) =>
  !(await hostGit(mirror.dir, ['cat-file', '-e', commit], { mayDecline: true })).declined

async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return { server, url: `http://127.0.0.1:${server.address().port}/shop.git` }
}

test('maps the refs that the remote has right now, whatever their names', async () => {
  const { sh, base, remote, mirror } = await makeGitWorld()
  const refs = ['fix/登录#7', 'chore(deps)+a,b', '-x', '$(id)', 'a"b'].map((b) => `refs/heads/${b}`)
  refs.push('refs/pull/7/head')
  await sh('for ref; do git push -q origin "HEAD:$ref"; done', ...refs)
  const absent = ['refs/heads/gone', 'refs/heads/fix', 'refs/heads/mai']
  expect(await mirror.fetch(remote, [...refs, ...absent])).toEqual(
    new Map(refs.map((ref) => [ref, base])),
  )

  await sh('git push -q origin :refs/heads/-x HEAD:refs/heads/-x2')
  expect(await mirror.fetch(remote, ['refs/heads/-x'])).toEqual(new Map())
  await expect(mirror.fetch(remote, ['refs/heads/a:b'])).rejects.toThrow('not a ref name')
})

test('serves ten callers at once, and downloads the history once', async () => {
  const { sh, base, remote, mirror } = await makeGitWorld()
  const ten = async () => {
    const tips = await Promise.all(Array.from({ length: 10 }, () => mirror.fetch(remote, [MAIN])))
    return new Set(tips.map((tip) => tip.get(MAIN)))
  }
  expect(await ten()).toEqual(new Set([base]))
  const files = await readdir(join(mirror.objectsDir, 'pack'))
  expect(files.filter((name) => name.endsWith('.pack'))).toHaveLength(1)

  const next = await sh('put a 1; save; git push -q origin main; git rev-parse HEAD')
  expect(await ten()).toEqual(new Set([next]))
})

test('recovers from what a killed process left', async () => {
  const { dir, sh, base, remote, mirror } = await makeGitWorld()
  await sh(
    `cd "$1"; rm HEAD; mkdir -p refs/incoming/dead/0
    touch config.lock packed-refs.lock refs/incoming/dead/0/tip.lock
    touch -d 2020-01-01 objects/pack/tmp_pack_dead`,
    mirror.dir,
  )
  const reopened = await makeMirrors(join(dir, 'mirrors'))('acme/shop')
  expect((await reopened.fetch(remote, [MAIN])).get(MAIN)).toBe(base)
  await expect.poll(() => readdir(join(mirror.objectsDir, 'pack'))).not.toContain('tmp_pack_dead')
})

test('keeps commits that no ref names when it joins its packs', async () => {
  const { sh, remote, mirror } = await makeGitWorld()
  const lost = await sh('put a 1; save; git push -q origin main; git rev-parse HEAD')
  await mirror.fetch(remote, [MAIN])
  await sh(
    `git push -qf origin HEAD~:main; rm "$1"/refs/pins/*
    for n in $(seq 45); do echo $n | git hash-object -w --stdin | git pack-objects -q "$1/objects/pack/pack"; done`,
    mirror.dir,
  )
  await mirror.fetch(remote, [MAIN])
  await expect
    .poll(async () => (await readdir(`${mirror.objectsDir}/pack`)).length)
    .toBeLessThan(20)
  expect(await has(mirror, lost)).toBe(true)
})

test.each(['2', '0'])('fetches commits by id over protocol %s, only if absent', async (version) => {
  const { sh, base, remote, mirror } = await makeGitWorld()
  await sh('put a 1; save; git push -q origin main')
  const env = {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'protocol.version',
    GIT_CONFIG_VALUE_0: version,
  }
  await mirror.fetchCommits({ ...remote, env }, [base])
  expect(await has(mirror, base)).toBe(true)
  await mirror.fetchCommits({ url: `${remote.url}.gone`, env }, [base])
  await expect(mirror.fetchCommits(remote, ['1'.repeat(40)])).rejects.toThrow('not our ref')
})

test("ignores the machine's git configuration", async () => {
  const { dir, sh, base, remote, mirror } = await makeGitWorld()
  await sh('git config -f ../.gitconfig url./nowhere.insteadOf "$1"', remote.url)
  vi.stubEnv('HOME', dir)
  vi.stubEnv('GIT_OBJECT_DIRECTORY', '/nowhere')
  onTestFinished(() => void vi.unstubAllEnvs())
  expect((await mirror.fetch(remote, [MAIN])).get(MAIN)).toBe(base)
})

test('keeps a credential that the server echoes out of its error', async () => {
  const { mirror } = await makeGitWorld()
  const { url } = await serve((request, response) => {
    const sent = request.headers.authorization.split(' ')[1]
    response.writeHead(403, { 'content-type': 'text/plain' }).end(`no ${sent} ${atob(sent)}`)
  })
  const env = {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'http.extraHeader',
    GIT_CONFIG_VALUE_0: `Authorization: Basic ${btoa('x-access-token:dummy-12345')}`,
  }
  await expect(mirror.fetch({ url, env }, [MAIN])).rejects.toThrow(
    'no [masked-by-remit] x-access-token:[masked-by-remit]',
  )
})

test('an abort ends a hanging fetch, and the next caller goes on', async () => {
  const { base, remote, mirror } = await makeGitWorld()
  const { server, url } = await serve(() => {})
  const stop = new AbortController()
  const hanging = mirror.fetch({ url, env: {} }, [MAIN], stop.signal)
  await once(server, 'request')
  const waiting = mirror.fetch(remote, [MAIN])
  stop.abort(new Error('stopped'))
  await expect(hanging).rejects.toThrow('stopped')
  expect((await waiting).get(MAIN)).toBe(base)
})

test('files that are read together each get their own text, however large they are in all', async () => {
  const large = 'for it in 1 2 3; do yes $it | head -c 12M >large-$it; done'
  const { base, remote, mirror } = await makeGitWorld(`put a one; put b/同 one; : >empty; ${large}`)
  await mirror.fetch(remote, [MAIN])
  const files = await filesOf(mirror, base)
  const paths = ['a', 'large-1', 'empty', 'large-2', 'absent', 'large-3', 'b/同']
  const texts = await Promise.all(paths.map((path) => files.read(path)))
  expect(texts.map((text) => text.slice(-4))).toEqual([
    'one\n',
    '1\n1\n',
    '',
    '2\n2\n',
    '',
    '3\n3\n',
    'one\n',
  ])
})
