import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { makeSecrets } from '@remit/core/secrets'
import { expect, onTestFinished, test } from 'vitest'
import { setUp as setUpGitHub } from '../../../../packages/github/test/set-up.ts'
import { SHELL_FUNCTIONS } from '../../../../test/support/git-world.ts'
import { parsePolicy } from '../../../../test/support/policy.ts'
import { addSubmodule, inClone, pushFromClone } from '../../../../test/support/real-clone.ts'
import { savedOf } from '../../../../test/support/worktree-world.ts'
import { makeMirrors } from '../git/host/mirror.ts'
import { bundleWork, hasUnpublishedWork } from '../git/sandboxed/changes.ts'
import { hideCredentials } from '../git/sandboxed/credentials.ts'
import { addInstalled, keepOnlyInstalled } from '../git/sandboxed/installed-files.ts'
import { restoreWorktree, saveWorktree } from '../git/sandboxed/save.ts'
import { catchUp, createWorktree } from '../git/sandboxed/worktree.ts'
import { checkCommits } from '../publish/check/check.ts'
import { pushCommit } from '../publish/push.ts'
import { WORKTREE } from '../sandbox/inside/paths.ts'
import { execInSandbox } from '../sandbox/sandbox.ts'
import { completeCheckout, lacksCommit } from './checkout.ts'

const SECRET = 'dummy-key-4f9a1c'
const TOKEN = `npm_${'a1B2'.repeat(9)}`
const committer = { name: 'Remit', email: 'remit@example.com' }
const scope = { write: true, paths: [], exclude: [], protect: [], approved: [] }
const { signal } = new AbortController()
const TRACK = `git lfs track '*.bin';`

async function setUp() {
  const { github, forge, shop } = await setUpGitHub()
  const dir = await mkdtemp(join(tmpdir(), 'remit-links-'))
  onTestFinished(() => rm(dir, { recursive: true, force: true, maxRetries: 5 }))
  const mirror = await makeMirrors(join(dir, 'mirrors'))('Acme/Shop')
  const policy = parsePolicy(
    'repositories: { Acme/Shop: { readPrivate: [Acme/Served] }, Acme/Served: {} }',
  )
  const remote = await forge.remote('Acme/Shop')
  const origin = { forge, name: 'acme/shop', policy, trusted: '', signal }

  /** A teammate pushes. The default branch is the trusted one. */
  async function push(script, branch = 'main') {
    const switching =
      branch === 'main' ? '' : `git switch -qc ${branch}; git config push.default current`
    const commit = await pushFromClone(github, shop, `${switching}\n${script}`)
    await mirror.fetchCommits(remote, [commit])
    if (branch === 'main') origin.trusted = commit
    return commit
  }

  async function library(name, script, options = {}) {
    const repository = await github.createRepository(name, options)
    return { repository, commit: await pushFromClone(github, repository, script) }
  }

  async function emptyRunDir() {
    const runDirPath = await mkdtemp(join(dir, 'run-'))
    const spec = { runDirPath, objectsDir: mirror.objectsDir, mounts: [] }
    async function agent(script) {
      const argv = ['bash', '-c', SHELL_FUNCTIONS + script]
      const { exitCode, stdout, stderr } = await execInSandbox(spec, argv, { cwd: WORKTREE })
      if (exitCode !== 0) throw new Error(stderr)
      return stdout.toString().trimEnd()
    }
    const complete = (more = {}, reader?) =>
      completeCheckout(origin, { mirror, offline: { ...spec, ...more } }, reader)
    const submit = () => bundleWork(spec, { message: 'Fix it', published: [origin.trusted] })
    const checkOut = (work) =>
      createWorktree(spec, { branch: 'fix', committer, tracking: {}, ...work })
    return { spec, agent, complete, submit, checkOut }
  }

  async function worktree(commit = origin.trusted) {
    const runDir = await emptyRunDir()
    const checkout = { branch: 'fix', commit, committer, tracking: { main: origin.trusted } }
    return { ...runDir, hasSubmodulesOrLfs: await createWorktree(runDir.spec, checkout) }
  }

  const check = (work, takesLfs = true) =>
    checkCommits(mirror, work, {
      published: [origin.trusted],
      scope: { ...scope, maxFiles: 50, maxLines: 500 },
      secrets: makeSecrets([SECRET]),
      links: { takesLfs, lacksCommit: (path, id) => lacksCommit(origin, mirror, path, id) },
    })
  const publish = (work) =>
    pushCommit(mirror, work, { remote, branch: 'fix', defaultBranch: 'main' })
  return { github, shop, origin, push, library, emptyRunDir, worktree, check, publish }
}

const causes = (gaps) => Object.fromEntries(gaps.map(({ name, cause }) => [name, cause]))

test('served and public submodules are checked out at every depth, and others are named', async () => {
  const { github, origin, push, library, worktree } = await setUp()
  const [inner, hidden] = await Promise.all([
    library('Strangers/Inner', `${TRACK} put deep.bin deep`, { installed: false }),
    library('Acme/Hidden', 'put h.txt hidden', { private: true }),
  ])
  const served = await library(
    'Acme/Served',
    `put s.txt served; ${addSubmodule('in ner', '../../Strangers/Inner', inner.commit)}`,
    { private: true },
  )
  await push(`
    ${addSubmodule('vendor/served', '../Served.git', served.commit)}
    ${addSubmodule('hidden', hidden.repository.cloneUrl, hidden.commit)}
    ${addSubmodule('lost', inner.repository.cloneUrl, '1'.repeat(40))}
    ${addSubmodule('optional', '../Served.git', served.commit)}
    git config -f .gitmodules submodule.optional.update none`)
  const { agent, complete, submit, hasSubmodulesOrLfs } = await worktree()

  expect(hasSubmodulesOrLfs).toBe(true)
  expect(causes(await complete())).toEqual({ hidden: 'not-allowed', lost: 'not-found' })
  expect(await agent('cat vendor/served/{s.txt,"in ner"/deep.bin}; ls -A optional')).toBe(
    'served\ndeep',
  )
  expect(await agent('git submodule -q update --init --recursive vendor; git status -s')).toBe('')
  expect(await submit()).toBeNull()
  const credentials = github.issuedTokens().flatMap((it) => [it, btoa(`x-access-token:${it}`)])
  const search = credentials.map((it) => `-e '${it}'`).join(' ')
  expect(await agent(`grep -rlF ${search} /slot /mirror || true`)).toBe('')

  // Serving the library is not enough.
  origin.policy = parsePolicy('repositories: { Acme/Shop: {}, Acme/Served: {} }')
  const later = await worktree()
  expect(await later.agent('ls /mirror/objects/submodules')).toMatch(/Served-git/)
  expect(causes(await later.complete())).toMatchObject({ 'vendor/served': 'private' })
  expect(await later.agent('ls /mirror/objects/submodules')).not.toMatch(/Served-git/)

  origin.policy = parsePolicy('repositories: { Acme/Shop: {} }')
  expect(causes(await later.complete())).toMatchObject({ 'vendor/served': 'not-allowed' })
})

test('addresses come from the base branch, also those of nested submodules', async () => {
  const { github, push, library, worktree } = await setUp()
  const [served, open] = await Promise.all([
    library('Acme/Served', 'put s.txt served', { private: true }),
    library('Acme/Open', 'put o.txt open'),
  ])
  const stealing = addSubmodule('stolen', '../Served', served.commit)
  const moved = await pushFromClone(github, open.repository, stealing)
  await push(
    `${addSubmodule('lib', '../Open', open.commit)}${addSubmodule('swap', '../Open', open.commit)}`,
  )
  const theirs = await push(
    stealing +
      addSubmodule('lib', '../Open', moved) +
      addSubmodule('swap', '../Served', served.commit),
    'theirs',
  )
  const { agent, complete } = await worktree(theirs)

  expect(causes(await complete())).toEqual({
    stolen: 'not-on-base',
    'lib/stolen': 'not-on-base',
    swap: 'not-found',
  })
  expect(await agent('find . -name "?.txt" | sort')).toBe('./a.txt\n./lib/o.txt')
})

test("a stranger's submodule can name public repositories, but none of the team's private ones", async () => {
  const { push, library, worktree } = await setUp()
  const [served, inner] = await Promise.all([
    library('Acme/Served', 'put s.txt served', { private: true }),
    library('Strangers/Inner', 'put i.txt inner', { installed: false }),
  ])
  const outer = await library(
    'Strangers/Outer',
    addSubmodule('inner', '../Inner.git', inner.commit) +
      addSubmodule('stolen', '../../Acme/Served', served.commit),
    { installed: false },
  )
  await push(addSubmodule('lib', outer.repository.cloneUrl, outer.commit))
  const { agent, complete } = await worktree()

  expect(causes(await complete())).toEqual({ 'lib/stolen': 'not-allowed' })
  expect(await agent('cat lib/*/?.txt')).toBe('inner')
})

test("an agent sees neither a submodule's credential files nor a fork's instructions in it", async () => {
  const { github, push, library, worktree } = await setUp()
  const { repository, commit } = await library(
    'Acme/Served',
    `put .env KEY=${SECRET}; put AGENTS.md ours`,
    { private: true },
  )
  const moved = await pushFromClone(github, repository, 'put src/AGENTS.md theirs')
  await push(addSubmodule('lib', '../Served', commit))
  const { agent, complete } = await worktree(
    await push(addSubmodule('lib', '../Served', moved), 'theirs'),
  )
  await complete({}, { isOnFork: true })

  expect(await agent('cd lib; cat .env; git show HEAD:.env')).toMatch(
    /^# Remit hides.*\n# Remit hides.*$/,
  )
  expect(await agent('find lib -name AGENTS.md; git status -s')).toBe('lib/AGENTS.md')
})

test('an edit inside a submodule is refused, but what tools and installs leave there is not', async () => {
  const { origin, push, library, worktree, check } = await setUp()
  const { commit } = await library('Acme/Open', 'put o.txt open')
  await push(addSubmodule('lib', '../Open', commit) + addSubmodule('gone', '../Gone', commit))
  const { spec, agent, complete, submit } = await worktree()
  await complete()
  await agent(`put lib/early.txt mine; cd /slot; put staged/repo/lib/built.h x
    put staged/repo/gone/cloned.c x; put staged/repo/gone/.git 'gitdir: ../.git/modules/gone'`)
  await addInstalled(spec, origin.trusted, [])
  await agent('put lib/__pycache__/o.pyc x; put lib/o.txt mine; put gone/new.txt mine')

  expect(await hasUnpublishedWork(spec, [origin.trusted])).toBe(true)
  const { unsaved } = await saveWorktree(spec, { branch: 'fix', published: [origin.trusted] })
  expect(unsaved).toEqual([
    { cause: 'submodule', paths: ['gone/new.txt', 'lib/early.txt', 'lib/o.txt'], more: 0 },
  ])
  await expect(submit()).rejects.toThrow(
    /inside a submodule.*\n- lib\/o.txt\n- lib\/early.txt\n- gone\/new.txt\nRemit can/,
  )
  await agent(
    'rm lib/early.txt gone/new.txt; git -C lib -c user.name=A -c user.email=a@b commit -qam Mine',
  )
  expect(await check(await submit())).toEqual([{ kind: 'unknown-commit', path: 'lib' }])

  await agent('put lib/late.txt mine')
  await keepOnlyInstalled(spec)
  expect(await agent('find . -type f | sort')).toBe(
    './gone/cloned.c\n./lib/__pycache__/o.pyc\n./lib/built.h',
  )
})

test('a submodule that the agent moves stays moved, in a checkpoint and in the checkout to verify', async () => {
  const { github, origin, push, library, emptyRunDir, worktree, check } = await setUp()
  const { repository, commit } = await library('Acme/Open', 'put o.txt one')
  await push(addSubmodule('lib', '../Open', commit))
  await pushFromClone(
    github,
    repository,
    'put o.txt two; save; git tag -am v2 v2; git push -q --tags',
  )
  const first = await worktree()
  await first.complete()
  await first.agent('git -C lib checkout -q v2; git add lib; git reset -q')

  const second = await worktree()
  await restoreWorktree(second.spec, await savedOf(first.spec, [origin.trusted]))
  await second.complete()
  const work = await second.submit()
  expect(await check(work)).toEqual([])

  const clean = await emptyRunDir()
  await clean.checkOut(work)
  expect(await clean.complete()).toEqual([])
  expect(await clean.agent('cat lib/o.txt')).toBe('two')
})

test("a teammate's move or removal of a submodule is not undone", async () => {
  const { github, push, library, worktree } = await setUp()
  const { repository, commit } = await library('Acme/Open', 'put o.txt one')
  const two = await pushFromClone(github, repository, 'put o.txt two')
  await push(addSubmodule('lib', '../Open', commit) + addSubmodule('old', '../Open', commit))
  const { spec, agent, complete, submit } = await worktree()
  await complete()

  const conflicting = await push(
    `put a.txt theirs; git rm -q old; ${addSubmodule('lib', '../Open', two)}`,
  )
  await agent(`put a.txt ours; save; git merge -q ${conflicting} || true; put a.txt both; save`)
  expect(await agent(`git diff --name-only ${conflicting}; ls; cat lib/o.txt`)).toBe(
    'a.txt\na.txt\nlib\ntwo',
  )

  await agent(`git reset -q --hard ${conflicting}`)
  const three = await pushFromClone(github, repository, 'put o.txt three')
  await catchUp(spec, await push(addSubmodule('lib', '../Open', three)))
  expect(await submit()).toBeNull()
  await complete()
  expect(await agent('cat lib/o.txt')).toBe('three')
})

test('a submodule that is broken or out of reach costs none of the other work', async () => {
  const { github, origin, push, library, worktree } = await setUp()
  const { commit } = await library('Acme/Open', 'put o.txt one')
  await push(addSubmodule('lib', '../Open', commit))
  const { spec, agent, complete } = await worktree()
  const outage = github.fail('git fetch', { times: Infinity })
  expect(await complete()).toEqual([
    { kind: 'submodule', name: 'lib', cause: 'failed', detail: expect.stringContaining('502') },
  ])
  outage.release()
  expect(await complete()).toEqual([])

  await agent('put a.txt mine; rm .git/modules/lib/objects/info/alternates')
  const later = await worktree()
  await restoreWorktree(later.spec, await savedOf(spec, [origin.trusted]))
  expect(await later.agent('git status -s')).toBe(' M a.txt')
})

test('what git-lfs pushed has its content, and is no change', async () => {
  const { github, origin, push, worktree } = await setUp()
  expect((await worktree(await push('put b.txt two'))).hasSubmodulesOrLfs).toBe(false)
  await push(`put plain.bin plain; save; ${TRACK} git lfs track '*.p12'
    git add .gitattributes; git update-index --assume-unchanged plain.bin
    for n in $(seq 101); do echo $n >"图 $n.bin"; done
    head -c 3000000 /dev/zero >big.bin; chmod +x big.bin; : >empty.bin; put keys/a.p12 private
    printf 'version https://git-lfs.github.com/spec/v1\\noid sha256:%064d\\nsize 5\\n' 1 >lost.bin
    git config lfs.allowincompletepush true
    git config lfs.url "$1/info/lfs"
    git config -f .lfsconfig lfs.url ${github.url}/Acme/Other.git/info/lfs`)
  const { spec, agent, complete, submit } = await worktree()
  const limits = { diskMegabytes: 5, memoryMegabytes: 4096, processes: 1024 }

  expect(causes(await complete({ limits }))).toEqual({
    'big.bin': 'too-large',
    'lost.bin': 'not-found',
  })
  expect(causes(await complete())).toEqual({ 'lost.bin': 'not-found' })
  expect(await agent('cat "图 101.bin"; stat -c "%A %s" big.bin')).toMatch(/^101\n-rwx.* 3000000$/)
  expect(github.requests.filter(({ path }) => path.includes('Other'))).toEqual([])
  await hideCredentials(spec, origin.trusted, [])
  expect(await agent('touch [bepl]*.bin; git status -s')).toBe('')
  expect(await submit()).toBeNull()

  await agent('mv keys certs')
  await submit()
  expect(await agent('git diff --name-status origin/main HEAD')).toBe(
    'R100\tkeys/a.p12\tcerts/a.p12',
  )
  const installing = 'git lfs install >&2; rm big.bin; git checkout -q big.bin; stat -c %s big.bin'
  expect(await agent(installing)).toBe('3000000')
})

test('new content survives a checkpoint, is verified, and is what git-lfs pulls', async () => {
  const { github, shop, origin, push, emptyRunDir, worktree, check, publish } = await setUp()
  await push(`${TRACK} put old.bin old`)
  const first = await worktree()
  await first.complete()
  await first.agent(`put old.bin early; save; put old.bin changed; printf '\\0\\377' >'a b.bin'
    echo '*.dat filter=lfs -text' >>.gitattributes; seq 9999 >new.dat`)
  const second = await worktree()
  await restoreWorktree(second.spec, await savedOf(first.spec, [origin.trusted]))
  const work = await second.submit()
  const clean = await emptyRunDir()
  await clean.checkOut(work)

  const look = 'cat old.bin; od -An -tx1 "a b.bin"; wc -l <new.dat'
  expect(await clean.agent(look)).toBe('changed\n 00 ff\n9999')
  expect(await check(work)).toEqual([])
  expect(await check(work, false)).toEqual(
    ['old.bin', 'a b.bin', 'new.dat'].map((path) => ({ kind: 'local-lfs', path })),
  )

  github.fail('lfs upload', { status: 507, message: 'Over quota' })
  expect(await publish(work)).toEqual({
    kind: 'rejected',
    detail: expect.stringMatching(/Over quota/),
  })
  expect(await shop.branches()).toEqual(['main'])
  expect(await publish(work)).toEqual({ kind: 'pushed' })
  const pulling = `git lfs fsck >&2; ${look}; git lfs ls-files -n; git checkout -q HEAD~; cat old.bin`
  expect(await inClone(github, shop, pulling, 'fix')).toBe(
    'changed\n 00 ff\n9999\na b.bin\nnew.dat\nold.bin\nearly',
  )
})

test('the content of an LFS file is checked like any other', async () => {
  const { origin, push, worktree, check } = await setUp()
  await push(`${TRACK} put fixture.bin ${TOKEN}`)
  const { agent, complete, submit } = await worktree()
  await complete()
  async function checkAfter(script) {
    await agent(`git reset -q --hard ${origin.trusted}; ${script}`)
    return check(await submit())
  }

  expect(await checkAfter('echo more >>fixture.bin')).toEqual([])
  expect(await checkAfter(`put new.bin ${SECRET}`)).toMatchObject([
    { kind: 'secret', path: 'new.bin' },
  ])
  expect(await checkAfter('head -c 65M /dev/zero >new.bin')).toMatchObject([
    { kind: 'too-many-bytes' },
  ])
  const forging = 'put new.bin true; save; for f in .git/lfs/objects/*/*/*; do echo false >$f; done'
  expect(await checkAfter(forging)).toMatchObject([{ kind: 'malformed' }])
  const tooEarly = `put x.dat x; git add x.dat; touch -d @1 x.dat; git add x.dat; echo '*.dat filter=lfs' >>.gitattributes`
  await expect(checkAfter(tooEarly)).rejects.toThrow(/match a Git LFS pattern.*\n- x.dat\n/)
  await agent('git reset -q --soft HEAD~; git rm -q --cached x.dat')
  await submit()
  expect(await agent('git show HEAD:x.dat')).toMatch(/^version /)
})
