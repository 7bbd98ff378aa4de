import { expect, test } from 'vitest'
import { allowGitDependencies } from '../../apps/worker/src/workspace/git-dependencies.ts'
import { setUp } from '../../packages/github/test/set-up.ts'
import { openSandbox } from '../support/online-sandbox.ts'
import { parsePolicy } from '../support/policy.ts'

/**
 * A sandbox with a project of `files`. The Forge also has `acme/served`, which is private and in the
 * Policy, and the public `stranger/open`. Each holds what `library` gives for its name.
 */
async function openDependentProject(library, files) {
  const { github, forge } = await setUp()
  await github.createRepository('acme/served', { private: true, files: library('served') })
  await github.createRepository('stranger/open', { files: library('open') })
  const app = await github.createRepository('acme/app', { private: true, files })
  const sandbox = await openSandbox({ files })
  const policy = parsePolicy(
    'repositories: { acme/app: { readPrivate: [acme/served] }, acme/served: {} }',
  )
  const trusted = await forge.branchHead('acme/app', 'main')
  const origin = { forge, name: 'acme/app', policy, trusted, signal: new AbortController().signal }
  await allowGitDependencies(origin, { mirror: { dir: app.gitDirectory }, egress: sandbox.egress })
  return sandbox
}

const LONG = { timeout: 400_000 }

const npmLibrary = (name) => ({
  'package.json': JSON.stringify({ name, version: '1.0.0' }),
  'index.js': `module.exports = '${name}'`,
})

test.for([
  ['pnpm@10.34.11', 'pnpm install', 'pnpm install --frozen-lockfile', 'node'],
  ['yarn@1.22.22', 'yarn', 'yarn --frozen-lockfile', 'node'],
  ['@yarnpkg/cli-dist@4.4.1', 'yarn', 'yarn --immutable', 'yarn node'],
])('%s installs them, and again from its lockfile', LONG, async ([tool, install, again, node]) => {
  const dependencies = { served: 'github:acme/served', open: 'stranger/open#main' }
  const use = (
    command,
  ) => `npm install -g --prefix ~/.local ${tool} >/dev/null; PATH=~/.local/bin:$PATH
    ${command}; ${node} -p "require('served') + ' ' + require('open')"`
  const sandbox = await openDependentProject(npmLibrary, {
    'package.json': JSON.stringify({ dependencies }),
  })
  expect(await sandbox.run(use(install))).toMatch(/served open\n$/)
  await sandbox.run('rm -rf node_modules .yarn .pnp* ~/.[a-z]*')
  expect(await sandbox.run(use(again))).toMatch(/served open\n$/)
  expect(sandbox.blocked).toEqual([])
})

const pythonLibrary = (name) => ({
  'pyproject.toml': `[project]\nname = "acme-${name}"\nversion = "1"\ndescription = ""\n[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n`,
  [`acme_${name}.py`]: `NAME = "${name}"`,
})

test.for([
  ['pip', 'pip install --user -r requirements.txt; python3'],
  ['uv', 'pip install --user uv; uv run --no-project --with-requirements requirements.txt python'],
])('%s installs them', LONG, async ([, python]) => {
  const sandbox = await openDependentProject(pythonLibrary, {
    'requirements.txt': `acme-served @ git+ssh://git@github.com/acme/served.git@main
acme-open @ git+https://github.com/stranger/open`,
  })
  const script = 'import acme_served as a, acme_open as b; print(a.NAME, b.NAME)'
  expect(await sandbox.run(`${python} -c '${script}'`)).toMatch(/served open\n$/)
  expect(sandbox.blocked).toEqual([])
})

test('Cargo builds with them', LONG, async () => {
  const manifest = (name) => `[package]\nname = "${name}"\nedition = "2021"\n`
  const sandbox = await openDependentProject(
    (name) => ({ 'Cargo.toml': manifest(name), 'src/lib.rs': `pub const NAME: &str = "${name}";` }),
    {
      'Cargo.toml': `${manifest('app')}[dependencies]
served = { git = "ssh://git@github.com/acme/served.git", branch = "main" }
open = { git = "https://github.com/stranger/open" }`,
      'src/main.rs': 'fn main() { println!("{} {}", served::NAME, open::NAME) }',
    },
  )
  expect(await sandbox.run('cargo run -q')).toMatch(/served open\n$/)
  expect(sandbox.blocked).toEqual([])
})
