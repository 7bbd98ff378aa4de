import { expect, test } from 'vitest'
import { detect } from './detect.ts'

const detectIn = (files) =>
  detect({
    paths: Object.keys(files),
    has: (path) => path in files,
    read: async (path) => files[path] ?? '',
  })

const manifest = (more = {}) => JSON.stringify({ scripts: { test: 'jest' }, ...more })
const PYTHON = { 'tests/test_a.py': '' }
const VENV = 'python3 -m venv .venv && pip install'

test.for([
  ['npm', { 'package.json': manifest(), 'package-lock.json': '' }, 'npm ci', 'npm test'],
  ['no lockfile', { 'package.json': manifest() }, 'npm install --no-package-lock', 'npm test'],
  [
    'a pnpm workspace whose members have the tests',
    {
      'package.json': '{}',
      'pnpm-workspace.yaml': '',
      'pnpm-lock.yaml': '',
      'p/a/package.json': manifest(),
    },
    'pnpm install --frozen-lockfile',
    'pnpm --recursive --if-present run test',
  ],
  [
    'Yarn 1',
    { 'package.json': manifest(), 'yarn.lock': '' },
    'yarn install --frozen-lockfile',
    'yarn test',
  ],
  [
    'Yarn 4 with no pin',
    { 'package.json': manifest(), 'yarn.lock': '__metadata:\r\n  version: 8' },
    'yarn install --immutable',
    'yarn test',
  ],
  [
    'a build that CI runs before the tests',
    {
      'package.json': manifest({ scripts: { build: 'tsc', test: 'jest' } }),
      'package-lock.json': '',
      '.github/workflows/ci.yml': 'steps:\n - run: npm run build\n - run: npm test\n',
    },
    'npm ci',
    'npm run build && npm test',
  ],
  [
    'uv',
    { ...PYTHON, 'uv.lock': '', 'pyproject.toml': '[dependency-groups]\ntests = ["pytest"]' },
    'uv sync --frozen --group tests',
    'python3 -m pytest',
  ],
  [
    'Poetry that lists no pytest',
    { ...PYTHON, 'pyproject.toml': '[tool.poetry]\nname = "a"' },
    'poetry install && poetry run pip install pytest',
    'python3 -m pytest',
  ],
  [
    'pip with extras',
    { ...PYTHON, 'pyproject.toml': '[project.optional-dependencies]\ndev = []\ntest = []' },
    `${VENV} -e '.[test]' pytest`,
    'python3 -m pytest',
  ],
  [
    'test packages that only tox lists',
    {
      ...PYTHON,
      'setup.py': '',
      'tox.ini': '[testenv]\ndeps =\n  mock>=4\n  py27: six\ncommands = x',
    },
    `${VENV} -e . 'mock>=4' pytest`,
    'python3 -m pytest',
  ],
  [
    'Django',
    { 'manage.py': '', 'requirements.txt': '' },
    `${VENV} -r requirements.txt`,
    'python3 manage.py test',
  ],
  [
    'Go, beside a Makefile and a manifest for a formatter',
    { 'go.mod': '', Makefile: 'test:\n', 'package.json': '{}' },
    'go mod download',
    'go test ./...',
  ],
  [
    'a Cargo workspace',
    { 'Cargo.toml': '[workspace]', 'a/Cargo.toml': '' },
    'cargo fetch',
    'cargo test --workspace',
  ],
  ['a Makefile', { Makefile: 'TEST := x\ncheck test: all\n' }, null, 'make test'],
  ['a broken manifest', { 'Cargo.toml': '[' }, 'cargo fetch', 'cargo test'],
])('%s', async ([, files, prepare, run]) => {
  expect(await detectIn(files)).toMatchObject({ prepare, verify: [{ run }] })
})

test.for([
  [
    'npm’s placeholder',
    {
      'package.json': manifest({ scripts: { test: 'echo "Error: no test specified" && exit 1' } }),
    },
  ],
  ['a script that always passes', { 'package.json': manifest({ scripts: { test: 'echo none' } }) }],
  ['a variable named test', { Makefile: 'test := 1\nlatest:\n' }],
  ['an example', { 'examples/a/package.json': manifest() }],
])('%s is no test command', async ([, files]) => {
  expect((await detectIn(files)).verify).toEqual([])
})

test('each project below an empty root is tested, unless the change is only in another', async () => {
  expect(await detectIn({ 'my web/package.json': manifest(), 'server/go.mod': '' })).toMatchObject({
    prepare: "(cd 'my web' && npm install --no-package-lock) && (cd server && go mod download)",
    verify: [
      { run: "cd 'my web' && npm test", paths: ['!server/**'] },
      { run: 'cd server && go test ./...', paths: ['!my web/**'] },
    ],
  })
})

test('a project deep inside another is installed only for a change to it', async () => {
  expect(await detectIn({ 'go.mod': '', 'editors/code/package.json': manifest() })).toMatchObject({
    prepare: 'go mod download',
    verify: [
      { run: 'go test ./...' },
      {
        run: 'cd editors/code && npm install --no-package-lock && npm test',
        paths: ['editors/code/**'],
      },
    ],
  })
})

test.for([
  ['pnpm@9.1.0+sha512.ab', {}, 'pnpm@9.1.0'],
  ['yarn@4.4.1', {}, '@yarnpkg/cli-dist@4.4.1'],
  [undefined, { 'pnpm-lock.yaml': "lockfileVersion: '6.0'" }, 'pnpm@8'],
  ['pnpm@$(reboot)', { 'pnpm-lock.yaml': '' }, 'pnpm@10'],
])('packageManager %s with %j is fetched as %s', async ([packageManager, files, wanted]) => {
  const { bootstrap } = await detectIn({ 'package.json': manifest({ packageManager }), ...files })
  expect(bootstrap).toEqual([expect.stringContaining(` ${wanted})`)])
})
