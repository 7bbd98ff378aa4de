import { expect, test } from 'vitest'
import { detect } from './detect.ts'

const detectIn = (files, options) =>
  detect(
    {
      paths: Object.keys(files),
      has: (path) => path in files,
      read: async (path) => files[path] ?? '',
    },
    options,
  )

const manifest = (more = {}) => JSON.stringify({ scripts: { test: 'jest' }, ...more })
const PYTHON = { 'tests/test_a.py': '' }
const PYTEST = 'python3 -m pytest --continue-on-collection-errors'
const VENV = 'python3 -m venv .venv && pip install'

test.for([
  ['npm', { 'package.json': manifest(), 'package-lock.json': '' }, 'npm ci', 'npm test'],
  ['no lockfile', { 'package.json': manifest() }, 'npm install --no-package-lock', 'npm test'],
  [
    'a pnpm workspace whose members have the tests',
    {
      'package.json': '{}',
      'pnpm-workspace.yaml': 'packages: [p/*]',
      'pnpm-lock.yaml': '',
      'p/a/package.json': manifest(),
    },
    'pnpm install --frozen-lockfile',
    'pnpm --recursive --no-bail --if-present run test',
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
    PYTEST,
  ],
  [
    'Poetry that lists no pytest',
    { ...PYTHON, 'pyproject.toml': '[tool.poetry]\nname = "a"' },
    'poetry install && poetry run pip install pytest',
    PYTEST,
  ],
  [
    'pip with extras',
    { ...PYTHON, 'pyproject.toml': '[project.optional-dependencies]\ndev = []\ntest = []' },
    `${VENV} -e '.[test]' pytest`,
    PYTEST,
  ],
  [
    'test packages that only tox lists',
    {
      ...PYTHON,
      'setup.py': '',
      'tox.ini': '[testenv]\ndeps =\n  mock>=4\n  py27: six\ncommands = x',
    },
    `${VENV} -e . 'mock>=4' pytest`,
    PYTEST,
  ],
  [
    'Django',
    { 'manage.py': '', 'requirements.txt': '' },
    `${VENV} -r requirements.txt`,
    'python3 manage.py test',
  ],
  [
    'Go, beside a Makefile and a manifest for a formatter',
    { 'go.mod': '', 'a_test.go': '', Makefile: 'test:\n', 'package.json': '{}' },
    'go mod download',
    'go test ./...',
  ],
  [
    'a Cargo workspace',
    { 'Cargo.toml': '[workspace]', 'a/Cargo.toml': '' },
    'cargo fetch',
    'cargo test --workspace --no-fail-fast',
  ],
  ['a Makefile', { Makefile: 'TEST := x\ncheck test: all\n' }, null, 'make test'],
  [
    'pytest that stops early',
    { ...PYTHON, 'pytest.ini': '[pytest]\naddopts = -xq' },
    `${VENV} pytest`,
    `${PYTEST} --maxfail=0`,
  ],
  ['Python with no manifest', PYTHON, `${VENV} pytest`, PYTEST],
  [
    'Pipenv',
    { ...PYTHON, Pipfile: '' },
    'pipenv install --dev && pipenv run pip install pytest',
    PYTEST,
  ],
  [
    'a workspace with npm’s placeholder in one member',
    {
      'package.json': '{ "workspaces": ["p/*"] }',
      'p/a/package.json': manifest(),
      'p/b/package.json': manifest({ scripts: { test: 'echo "Error" && exit 1' } }),
    },
    'npm install --no-package-lock',
    'npm test --workspace p/a --if-present',
  ],
  [
    'a project beside one with no tests, which is not installed',
    { 'web/package.json': manifest(), 'ios/package.json': '{}' },
    '(cd web && npm install --no-package-lock)',
    'cd web && npm test',
  ],
  [
    'a root that only configures a linter',
    { 'pyproject.toml': '[tool.ruff]', 'api/requirements.txt': '', 'api/test_a.py': '' },
    expect.stringMatching(/^\(cd api && .* -r requirements.txt pytest\)$/),
    expect.stringMatching(/^cd api && .*pytest [\w-]+$/),
  ],
  ['a broken manifest', { 'Cargo.toml': '[' }, 'cargo fetch', 'cargo test --no-fail-fast'],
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
  ['a Go module with no tests', { 'go.mod': '', 'main.go': '' }],
  ['an example', { 'examples/a/package.json': manifest() }],
])('%s is no test command', async ([, files]) => {
  expect((await detectIn(files)).verify).toEqual([])
})

test('each project below an empty root is tested, unless the change is only in another', async () => {
  expect(
    await detectIn({
      'my web/package.json': manifest(),
      'server/go.mod': '',
      'server/a_test.go': '',
    }),
  ).toMatchObject({
    prepare: "(cd 'my web' && npm install --no-package-lock) && (cd server && go mod download)",
    verify: [
      { run: "cd 'my web' && npm test", paths: ['!server/**'] },
      { run: 'cd server && go test ./...', paths: ['!my web/**'] },
    ],
  })
})

test('a project deep inside another is installed only for a change to it', async () => {
  expect(
    await detectIn({ 'go.mod': '', 'a_test.go': '', 'editors/code/package.json': manifest() }),
  ).toMatchObject({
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

test.for([
  { changed: 'the root', dir: '', first: 'npm test' },
  { changed: 'a sibling', dir: 'shared/', first: 'cd shared && npm test' },
])(
  'a change to $changed also runs the tests of a project in the same language',
  async ({ dir, first }) => {
    const { verify } = await detectIn({
      [`${dir}package.json`]: manifest(),
      'web/package.json': manifest(),
    })
    expect(verify).toEqual([{ run: first }, { run: 'cd web && npm test' }])
  },
)

test('a Makefile at the root stands for the projects that it names, and finds their packages', async () => {
  const detected = await detectIn({
    Makefile: 'test:\n\tcd server && python3 -m pytest\n',
    'server/requirements.txt': '',
    'server/test_a.py': '',
    'web/package.json': manifest(),
  })
  expect(detected).toMatchObject({
    prepare: expect.stringContaining('cd server'),
    verify: [{ run: 'make test' }, { run: 'cd web && npm test', paths: ['web/**'] }],
    path: ['/slot/repo/server/.venv/bin'],
  })
})

test("Python's packages are compiled ahead, unless pip has compiled them", async () => {
  const files = { 'api/tests/test_a.py': '', 'api/pyproject.toml': '[project]' }
  expect((await detectIn(files)).warmUps).toEqual([])
  expect((await detectIn({ ...files, 'api/uv.lock': '' })).warmUps).toEqual([
    { run: expect.stringMatching(/pytest .*--collect-only$/), caches: ['/slot/repo/api/.venv'] },
  ])
})

const library = (scripts, packages = {}) => ({
  'package.json': manifest({
    scripts: { test: 'jest', build: 'tsc', ...scripts },
    main: 'src/index.js',
    exports: { './x': { import: './out/x.mjs' }, './package.json': './package.json' },
  }),
  'src/index.js': '',
  '.gitignore': 'node_modules\r\n/out/\r\n',
  'package-lock.json': JSON.stringify({ packages }),
})
const BUILDS = { prepare: 'npm run build' }
const OPTIONAL = { optional: true, hasInstallScript: true }

test('a `prepare` script that only builds is run before the tests, and not by the install', async () => {
  const packages = {
    fsevents: { ...OPTIONAL, os: ['darwin'] },
    esbuild: { hasInstallScript: true },
  }
  expect(await detectIn(library(BUILDS, packages))).toMatchObject({
    prepare: 'npm ci --ignore-scripts && npm rebuild',
    verify: [{ run: 'npm run prepare && npm test' }],
  })
})

test.for([
  ['it also sets up hooks', library({ prepare: 'husky && npm run build' })],
  ['there is a `prepublish` too', library({ ...BUILDS, prepublish: 'make' })],
  ['an optional package may fail to build', library(BUILDS, { 'cpu-features': OPTIONAL })],
  ['a package comes from git', library(BUILDS, { a: { resolved: 'git+ssh://git@x/a.git#1' } })],
  ['a package is linked', library(BUILDS, { a: { resolved: 'a', link: true } })],
  ['the lockfile lists no scripts', { ...library(BUILDS), 'package-lock.json': '{}' }],
  ['another project may use the build', { ...library(BUILDS), 'app/package.json': manifest() }],
  ['git does not ignore what it builds', { ...library(BUILDS), '.gitignore': 'dist' }],
  ['what it builds is committed', { ...library(BUILDS), 'out/x.mjs': '' }],
  ["hooks or the Policy's commands may need it", library(BUILDS), { runsOthers: true }],
])('the install runs the `prepare` script if %s', async ([, files, options]) => {
  const { prepare, verify } = await detectIn(files, options)
  expect([prepare.split(' && ')[0], verify[0].run]).toEqual(['npm ci', 'npm test'])
})
