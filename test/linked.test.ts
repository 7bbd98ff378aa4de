import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { play, startModel } from '@remit/simulator'
import { expect, test } from 'vitest'
import { git, makeLocalRepository } from './support/local-repository.ts'
import { addSubmodule, inClone, pushFromClone } from './support/real-clone.ts'
import { makeDataDir, remit } from './support/remit-process.ts'
import { bash, opens, submit } from './support/scripts.ts'
import { said, startWorld } from './support/world.ts'

test('submodules and LFS files reach the install, the agent, verify and the pull request, through a crash', async () => {
  await using world = await startWorld({ env: { REMIT_LEASE_SECONDS: '4' } })
  const { github } = world
  const [lib, hidden] = await Promise.all([
    github.createRepository('strangers/lib', { files: { v: 'one\n' }, installed: false }),
    github.createRepository('acme/hidden', { private: true }),
  ])
  const [{ sha: one }] = await lib.commits('main')
  await lib.push('strangers', 'main', { v: 'two\n' })
  const shop = await world.repository({
    policy: {
      prepare: 'cat lib/v old.bin > lib/built',
      verify: 'test "$(cat lib/built new.bin | xargs)" = "two old new"',
    },
    agent: play(
      bash('cat lib/built; echo new > new.bin; echo mine > lib/v'),
      submit(),
      bash('git -C lib checkout -qf origin/main'),
      submit(),
      bash('cat new.bin lib/v > copy.txt; echo newer > old2.bin'),
      submit('Copied.'),
    ),
  })
  await pushFromClone(
    github,
    shop,
    `git lfs track '*.bin'; put old.bin old
    ${addSubmodule('lib', '../../strangers/lib.git', one)}
    ${addSubmodule('private', hidden.cloneUrl, one)}`,
  )

  const uploading = github.hold('lfs upload')
  const issue = await shop.ask()
  await uploading.reached
  await world.remit.stop('SIGKILL')
  await rm(join(world.env.REMIT_DATA_DIR, 'mirrors'), { recursive: true })
  expect(await shop.branches()).toEqual(['main'])
  uploading.release()
  await world.start()

  const missing = /Missing submodules:\n- `private`\n\n.*Add the repository to `repositories`/
  const result = await said(issue, 'I opened')
  expect(result).toContain('**Verified:**')
  expect(result).toMatch(missing)
  const [first, second, third] = shop.agentCalls()
  expect(first.text).toMatch(missing)
  expect(second.lastToolResults[0]).toContain('one\nold')
  expect(third.lastToolResults[0]).toMatch(/inside a submodule.*\n- lib\/v\n/)
  const [pull] = shop.pullRequests
  expect(pull.files).toEqual(['lib', 'new.bin'])

  await pull.comment('alice', '@remit copy it')
  await said(pull, 'Copied.')
  const pulling = 'git lfs ls-files -n; cat new.bin old2.bin copy.txt'
  expect(await inClone(github, shop, pulling, pull.head)).toBe(
    'new.bin\nold.bin\nold2.bin\nnew\nnewer\nnew\ntwo',
  )
})

test('for a local repository they are named as missing, and no LFS file is delivered', async ({
  onTestFinished,
}) => {
  await using dataDir = await makeDataDir()
  await using local = await makeLocalRepository()
  await local.commit({
    '.gitmodules': '[submodule "lib"]\npath = lib\nurl = ../lib\n',
    '.gitattributes': '*.bin filter=lfs\n',
    'old.bin': `version https://git-lfs.github.com/spec/v1\noid sha256:${'1'.repeat(64)}\nsize 5\n`,
  })
  await git(local.path, ['update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},lib`])
  await git(local.path, ['commit', '-m', 'Add lib'])
  const model = await startModel({
    judge: opens(),
    agent: play(
      bash('echo fixed > app.txt; echo new > new.bin'),
      submit(),
      bash('git reset -q HEAD~; rm new.bin'),
      submit(),
    ),
  })
  onTestFinished(() => model.close())

  const { stdout } = await remit(['ask', 'fix it', '--repo', local.path], {
    REMIT_DATA_DIR: dataDir.path,
    DEEPSEEK_API_KEY: model.apiKey,
    DEEPSEEK_BASE_URL: model.url,
  })

  expect(model.requests.at(-1).text).toMatch(/`new.bin` is a Git LFS file/)
  expect(stdout).toMatch(
    /without their content:[^]*old.bin[^]*Missing submodules:[^]*lib[^]*hosted/,
  )
  const branch = /new branch (\S+)\.\n/.exec(stdout)[1]
  expect(await git(local.path, ['diff', '--name-only', 'main', branch])).toBe('app.txt')
})
