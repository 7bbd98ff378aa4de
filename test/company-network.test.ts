import { mkdir, readFile, realpath, symlink } from 'node:fs/promises'
import { join } from 'node:path'
import { play } from '@remit/simulator'
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest'
import { parse } from 'yaml'
import { bindGroup, replied } from './support/chat.ts'
import { PROXY_PASSWORD, startCompany } from './support/company.ts'
import {
  NPM_TOKEN,
  PIP_PASSWORD,
  startPrivateMirror,
  writeFiles,
} from './support/private-mirror.ts'
import { bash, submit } from './support/scripts.ts'
import { said, startWorld } from './support/world.ts'

const LONG = 180_000
const parts = new AsyncDisposableStack()
let company, mirror, world

beforeAll(async () => {
  company = parts.use(await startCompany())
  mirror = await startPrivateMirror(company)
  const { host } = new URL(mirror.url)
  const home = join(company.dir, 'home')
  await writeFiles(home, {
    '.npmrc': `registry=${mirror.url}/npm/\n//${host}/npm/:_authToken=\${NPM_TOKEN}\n`,
    '.netrc': `machine 127.0.0.1 login ci password ${PIP_PASSWORD}\n`,
    '.config/pip/pip.conf': `[global]\nindex-url = ${mirror.url}/pypi/simple\n`,
  })
  const pnpm = await realpath(join(import.meta.dirname, '../node_modules/pnpm'))
  const tools = join(company.dir, 'tools')
  await mkdir(join(tools, 'bin'), { recursive: true })
  await symlink(join(pnpm, 'bin/pnpm.cjs'), join(tools, 'bin/pnpm'))

  const started = Promise.withResolvers()
  const secure = (name) => company.secure(async () => (await started.promise)[name].url)
  const env = {
    ...company.env,
    HOME: home,
    NPM_TOKEN,
    DEEPSEEK_BASE_URL: await secure('model'),
    REMIT_SANDBOX_MOUNTS: `${tools}:${pnpm}`,
  }
  world = parts.use(
    await startWorld({ env: { ...env, PYTHONHOME: undefined }, feishu: 'long-connection' }),
  )
  started.resolve(world)
})
beforeEach(({ onTestFailed }) => onTestFailed(() => console.error(world.remit.output())))
afterAll(() => parts.disposeAsync())

/** The Policy for a repository, as the manual gives it. */
async function recipe(name) {
  const manual = await readFile(new URL('../docs/repositories.md', import.meta.url), 'utf8')
  const blocks = Array.from(manual.matchAll(/```yaml\n([^]*?)```/g), ([, yaml]) => parse(yaml))
  return blocks.map((block) => block.repositories?.[name]).find(Boolean)
}

function expectNoLeak(repository) {
  const everything = JSON.stringify([repository.agentCalls().at(-1).body, world.remit.output()])
  for (const secret of [NPM_TOKEN, PIP_PASSWORD, PROXY_PASSWORD, '[masked-by-remit]']) {
    expect(repository.agentCalls().at(-1).toolResults.join()).not.toContain(secret)
    if (secret !== '[masked-by-remit]') expect(everything).not.toContain(secret)
  }
  expect(company.refused).toEqual([])
}

test.concurrent(
  'a pnpm monorepo installs from a private registry, and verifies what changed',
  async () => {
    const member = (name, script, dependencies) =>
      JSON.stringify({ name, scripts: { test: script }, dependencies })
    const repository = await world.repository({
      policy: await recipe('acme/shop'),
      files: {
        '.gitignore': 'node_modules\n',
        'package.json': '{}',
        'pnpm-workspace.yaml': 'packages: [packages/*]\nupdateNotifier: false\n',
        'pnpm-lock.yaml': `lockfileVersion: '9.0'
settings: { autoInstallPeers: true, excludeLinksFromLockfile: false }
importers:
  .: {}
  packages/api: {}
  packages/web: { dependencies: { '@acme/tiny': { specifier: 1.0.0, version: 1.0.0 } } }
packages:
  '@acme/tiny@1.0.0': { resolution: ${JSON.stringify(mirror.dist)} }
snapshots:
  '@acme/tiny@1.0.0': {}
`,
        'packages/api/package.json': member('api', 'false'),
        'packages/web/package.json': member(
          'web',
          `node -p "require('@acme/tiny')" | cmp - state`,
          {
            '@acme/tiny': '1.0.0',
          },
        ),
      },
      agent: play(
        bash('echo fixed > packages/web/state; env; cat ~/.npmrc ~/.netrc'),
        submit('The web package is fixed.'),
      ),
    })
    const group = await bindGroup(world, [repository])

    const request = await group.say('alice', '@Remit fix the web package')

    await expect.poll(() => repository.pullRequests, { timeout: LONG }).toHaveLength(1)
    await replied(request, 'The web package is fixed.')
    expect(repository.pullRequests[0].body).toContain(
      '**Verified:** `pnpm --filter web test` passed',
    )
    expectNoLeak(repository)
  },
  LONG,
)

test.concurrent(
  'a Python project has Postgres beside its agent and its tests',
  async () => {
    const repository = await world.repository({
      // The mirror has no pytest, which a detected `prepare` would add.
      policy: {
        ...(await recipe('acme/billing')),
        prepare: 'python3 -m venv .venv && pip install -r requirements.txt',
        verify: 'python -m unittest',
      },
      files: {
        '.gitignore': '.venv\n__pycache__\n',
        'requirements.txt': 'tinypg==1.0\n',
        'test_total.py': `import unittest, tinypg
class Total(unittest.TestCase):
    def test_total(self):
        self.assertEqual(tinypg.query(open("total.sql").read()), "42")
`,
      },
      agent: play(
        bash(`echo 'select 6 * 7' > total.sql; psql $DATABASE_URL -Atf total.sql; env`),
        submit(),
      ),
    })

    const issue = await repository.ask()

    await expect.poll(() => repository.pullRequests, { timeout: LONG }).toHaveLength(1)
    expect(await said(issue, 'I opened')).toContain('**Verified:** `python -m unittest` passed')
    expect(repository.agentCalls().at(-1).toolResults[0]).toMatch(/^42\n/)
    expectNoLeak(repository)
  },
  LONG,
)

test.concurrent(
  'doctor runs a repository with no model, and names what it lacks',
  async () => {
    const repository = await world.repository({
      files: { 'package.json': '{}' },
      policy: {
        prepare: 'npm install --no-audit @acme/tiny',
        verify: [
          { run: 'test -d node_modules/@acme/tiny' },
          { run: 'git ls-remote https://cdn.invalid/x; frobnicate' },
        ],
      },
    })

    const { stdout, exitCode } = await world.cli('doctor', '--repo', repository.fullName, '--json')

    expect(JSON.parse(stdout).slice(-4)).toMatchObject([
      { check: 'prepare', status: 'ok' },
      { check: 'verify', status: 'ok' },
      { check: 'verify', status: 'failed', fix: expect.stringMatching(/no `frobnicate`.*PATH/) },
      { check: 'host', fix: expect.stringContaining('hosts: ["cdn.invalid"]') },
    ])
    expect(exitCode).toBe(1)
    expect(repository.agentCalls()).toEqual([])
  },
  LONG,
)
