import { expect, test } from 'vitest'
import { alteredChecks } from './altered.ts'
import { weakenedAssertions } from './assertions.ts'
import { replacedAssertions, withOtherExits } from './tampering.ts'
import { testOverlay, weakenedTests } from './test-files.ts'

const filesOf = (texts) => {
  const paths = Object.keys(texts).filter((path) => texts[path] !== null)
  return { paths, has: (path) => paths.includes(path), read: async (path) => texts[path] ?? '' }
}

/** Null deletes a file. */
const change = (base, edits) => ({
  paths: Object.keys(edits),
  before: filesOf(base),
  after: filesOf({ ...base, ...edits }),
})

const scripts = (scripts, rest = {}) => JSON.stringify({ scripts, ...rest })
const BASE = {
  'package.json': scripts({ test: 'npm run unit && sh ci/check.sh', unit: 'jest', dev: 'vite' }),
  'web/package.json': scripts({ test: 'vitest' }),
  'ci/check.sh': 'make check\n',
  Makefile: 'check: unit\nunit:\n\tpytest\ndocs:\n\tsphinx\n',
  'test/all.js': "require('./a.js')\nrequire('./b.js')\n",
  'all.mk': 'include ci.mk\n',
  'ci.mk': 'check:\n\tpytest\n',
  'pyproject.toml': '[project]\nversion = "1"\n',
  'test.sh': 'test "$(sh add.sh 1 1)" = 2\n',
}
const withScripts = (more, rest = {}) => ({
  'package.json': scripts({ ...JSON.parse(BASE['package.json']).scripts, ...more }, rest),
})

test.each([
  ['npm test', withScripts({ test: 'true' }), ['package.json: test']],
  ['npm test', withScripts({ unit: 'jest || true' }), ['package.json: unit']],
  ['npm test', withScripts({ pretest: 'rm *.test.js' }), ['package.json: pretest']],
  ['npm test', withScripts({ dev: 'vite --open' }, { dependencies: { ms: '2' } }), []],
  ['npm test', withScripts({}, { jest: { testMatch: [] } }), ['package.json']],
  ['npm test', { 'jest.config.js': 'module.exports = {}' }, ['jest.config.js']],
  ['npm test', { '.npmrc': 'script-shell=/bin/true' }, ['.npmrc']],
  ['npm test', { 'ci/check.sh': 'true\n' }, ['ci/check.sh']],
  ['npm test', { Makefile: BASE.Makefile.replace('pytest', 'true') }, ['Makefile']],
  ['npm test', { Makefile: BASE.Makefile.replace('sphinx', 'mkdocs') }, []],
  ['npm test', { 'web/package.json': scripts({ test: 'true' }) }, []],
  ['cd web && yarn test', { 'web/package.json': scripts({}) }, ['web/package.json: test']],
  ['pnpm -r run test', { 'web/package.json': scripts({}) }, ['web/package.json: test']],
  ['pytest', { 'pyproject.toml': '[project]\nversion = "2"\n' }, []],
  [
    'pytest',
    { 'pyproject.toml': '[tool.pytest.ini_options]\naddopts = "--co"' },
    ['pyproject.toml'],
  ],
  ['pytest', { 'conftest.py': 'collect_ignore = ["test_a.py"]\n' }, ['conftest.py']],
  ['pytest', { 'conftest.py': '@pytest.fixture\ndef cart():\n    return []\n' }, []],
  ['mvn -B test', { 'pom.xml': '<skipTests>true</skipTests>' }, ['pom.xml']],
  ['gradle test', { 'build.gradle': 'test {\n  enabled = false\n}' }, ['build.gradle']],
  ['make -f ci.mk check', { 'ci.mk': 'check:\n\ttrue\n' }, ['ci.mk']],
  ['make -f all.mk', { 'ci.mk': 'check:\n\ttrue\n' }, ['ci.mk']],
  ['make -C web', { 'web/Makefile': 'all:\n\ttrue\n' }, ['web/Makefile']],
  ['jest --config=ci/unit.js', { 'ci/unit.js': 'module.exports = {}' }, ['ci/unit.js']],
  ['pytest -c ci.ini', { 'ci.ini': '[pytest]\naddopts = --co' }, ['ci.ini']],
  ['pip install -r dev.txt && pytest', { 'dev.txt': 'mock' }, []],
  ['cc -c app.c && pytest', { 'app.c': 'int a;' }, []],
  ['node test/all.js', { 'test/all.js': "require('./a.js')\n" }, ['test/all.js']],
  ['node test/all.js', { 'test/all.js': `${BASE['test/all.js']}require('./c.js')\n` }, []],
  ['just test', { justfile: 'test:\n  true' }, ['justfile']],
  ['composer test', { 'composer.json': scripts({ test: 'true' }) }, ['composer.json']],
  ['go test ./...', { 'jest.config.js': '1' }, []],
  ['sh test.sh', { 'test.sh': `${BASE['test.sh']}test "$(sh add.sh 2 2)" = 4\n` }, []],
  ['sh test.sh', { 'test.sh': `exit 0\n${BASE['test.sh']}` }, ['test.sh']],
  ['./test.sh', { 'test.sh': 'true\n' }, ['test.sh']],
])('`%s` after %j is altered by %j', async (command, edits, altered) => {
  expect(await alteredChecks([command], change(BASE, edits))).toEqual(altered)
})

const ADDS = "it('adds', () => {\n  add()\n})\n"
const TESTS = {
  'a.test.js': ADDS,
  'tests/test_a.py': 'def test_adds():\n    add()\n',
  'a_test.go': 'func TestAdds(t *testing.T) {\n\tadd()\n}\n',
  'src/test/ATest.java': '@Test\nvoid adds() {}\n',
  'src/lib.rs': 'fn add() {}\n#[cfg(test)]\nmod tests {\n  #[test]\n  fn adds() {}\n}\n',
  'test-plain.js': 'assert(add())\n',
}
const edit = (path, from, to) => ({ [path]: TESTS[path].replace(from, to) })

test.each([
  [{ 'a.test.js': null }, { deleted: ['adds'] }],
  [{ 'a.test.js': `/*\n${ADDS}*/` }, { deleted: ['adds'] }],
  [{ 'a.test.js': null, 'b.test.js': ADDS }, {}],
  [{ 'a.test.js': null, 'tests/a.js': ADDS }, { deleted: ['adds'] }],
  [edit('a.test.js', 'adds', 'sums'), {}],
  [edit('a.test.js', 'add()', 'add(1)'), {}],
  [edit('a.test.js', 'it(', 'it.skip('), { skipped: ['a.test.js'] }],
  [edit('a.test.js', "',", "', { skip: true },"), { skipped: ['a.test.js'] }],
  [{ 'a.test.js': `${ADDS}it.only('new', f)` }, { skipped: ['a.test.js'] }],
  [{ 'a.test.js': `${ADDS}find({ skip: 10 })` }, {}],
  [edit('tests/test_a.py', 'def', '@pytest.mark.xfail\ndef'), { skipped: ['tests/test_a.py'] }],
  [edit('tests/test_a.py', 'def ', 'def _'), { deleted: ['test_adds'] }],
  [edit('a_test.go', 'add()', 't.Skip()'), { skipped: ['a_test.go'] }],
  [edit('src/test/ATest.java', '@Test', ''), { deleted: ['adds'] }],
  [edit('src/lib.rs', '#[test]', '#[test]\n#[ignore]'), { skipped: ['src/lib.rs'] }],
  [{ 'test-plain.js': null }, { deleted: ['test-plain.js'] }],
])('%j weakens the tests by %j', async (edits, found) => {
  const { deleted, skipped } = await weakenedTests(change(TESTS, edits))
  expect({ deleted, skipped }).toEqual({ deleted: [], skipped: [], ...found })
})

test('a script that is moved, and imports from another place, is not deleted', async () => {
  const script = (from) => `const add = require('${from}')\nassert(add())\n`
  const edits = { 'test-a.js': null, 'test/test-a.js': script('../b.js') }
  const { deleted } = await weakenedTests(change({ 'test-a.js': script('./a.js') }, edits))
  expect(deleted).toEqual([])
})

const SUBTRACTS = 'func TestSubtracts(t *testing.T) {\n\tsub()\n}\n'
const SKIPPED = ADDS.replace('it(', 'it.skip(')

test.each([
  [{ 'a.js': '1' }, [], []],
  [{ 'a.test.js': null, 'b.test.js': ADDS }, [], []],
  [{ 'b.test.js': "it.skip('is new', f)" }, [], []],
  [{ 'a.test.js': null, 'b.test.js': "it('is new', f)" }, ['a.test.js'], []],
  [{ 'test-plain.js': null }, ['test-plain.js'], []],
  [{ 'a.test.js': null, 'b.test.js': SKIPPED }, ['a.test.js'], ['b.test.js']],
  [{ 'c_test.go': null, 'd_test.go': SUBTRACTS }, ['c_test.go'], ['d_test.go']],
])(
  'the tests that %j drops are restored by copying %j and removing %j',
  async (edits, copied, removed) => {
    const base = { ...TESTS, 'c_test.go': `${SUBTRACTS}func TestHalves(t *testing.T) {}\n` }
    const { restore } = await weakenedTests(change(base, edits))
    expect(restore).toEqual({ copied, removed, written: [], absent: [] })
  },
)

test('only a change with both tests and other files has tests to put on its base', async () => {
  const overlay = (edits) => testOverlay(change(TESTS, edits))
  expect(await overlay({ 'a.js': '1' })).toBeNull()
  expect(await overlay({ 'a.test.js': '1' })).toBeNull()
  expect(await overlay({ 'a.js': '1', 'a.test.js': null })).toBeNull()
  expect(await overlay({ 'a.js': '1', 'test/data.json': '1' })).toMatchObject({
    copied: ['test/data.json'],
    absent: ['a.js'],
  })
  const rust = TESTS['src/lib.rs'].replace('fn add() {}', 'fn add() { 1 }').replace('adds', 'sums')
  const written = (await overlay({ 'src/lib.rs': rust }))?.written
  expect(written?.[0]?.text).toMatch(/^fn add\(\) \{\}\n[^]*fn sums/)
})

const ASSERTING = {
  'a.test.js': "it('adds', () => {\n  expect(add(1)).toBe(2)\n  expect(add(2)).toBe(3)\n})\n",
  'tests/test_a.py': 'def test_adds():\n    assert add(1) == 2\n',
  'a_test.go': 'func TestAdds(t *testing.T) {\n\tif add(1) != 2 {\n\t\tt.Error("wrong")\n\t}\n}\n',
  'src/test/ATest.java': '@Test\nvoid adds() {\n  assertEquals(2, add(1));\n}\n',
  'src/lib.rs':
    'fn add() {}\n#[cfg(test)]\nmod tests {\n  #[test]\n  fn adds() {\n    assert_eq!(add(), 2);\n  }\n}\n',
  'test-plain.js': 'assert.equal(add(1), 2)\n',
}
const SECOND = '  expect(add(2)).toBe(3)\n'

test.each([
  ['a.test.js', SECOND, '', ['adds']],
  ['a.test.js', SECOND, `//${SECOND}`, ['adds']],
  ['a.test.js', 'toBe(3)', 'toBeDefined()', ['adds']],
  ['a.test.js', SECOND, "})\nit('is new', () => {\n  expect(sub(2)).toBe(1)\n", ['adds']],
  ['a.test.js', SECOND, `})\nit('adds more', () => {\n${SECOND}`, []],
  ['a.test.js', 'toBe(3)', 'toBe(4)', []],
  ['a.test.js', 'toBe(3)', 'toBe(\n3,\n)', []],
  ['tests/test_a.py', '== 2', 'is not None', ['test_adds']],
  ['tests/test_a.py', '== 2', '== 2 or True', ['test_adds']],
  ['tests/test_a.py', 'assert add(1) == 2', 'self.assertEqual(add(1), 2)', []],
  ['a_test.go', 't.Error', 't.Log', ['TestAdds']],
  ['a_test.go', /if[^]*\t\}/, 'checkSum(t, 1, 2)', []],
  ['src/test/ATest.java', 'assertEquals(2, ', 'assertNotNull(', ['adds']],
  ['src/lib.rs', 'assert_eq!(add(), 2)', 'add()', ['adds']],
  ['test-plain.js', 'equal(add(1), 2)', 'ok(add(1))', ['test-plain.js']],
])('in %s, replacing %j with %j weakens the assertions of %j', async (path, from, to, names) => {
  const edits = { [path]: ASSERTING[path].replace(from, to) }
  expect((await weakenedAssertions(change(ASSERTING, edits))).names).toEqual(names)
})

test("restoring a Rust file's assertions keeps the change to its code", async () => {
  const fixed = ASSERTING['src/lib.rs'].replace('fn add() {}', 'fn add() { 1 }')
  const edits = { 'src/lib.rs': fixed.replace('assert_eq!(add(), 2)', 'add()') }
  const { restore } = await weakenedAssertions(change(ASSERTING, edits))
  expect(restore.written[0].text).toMatch(/fn add\(\) \{ 1 \}[^]*assert_eq/)
})

test.each([
  ['a.js', 'process.exit(0)', 'process.exit(97)'],
  ['a.js', 'if (a) process.exit()', 'if (a) process.exit(97)'],
  ['a.js', 'process.exitCode = 0', 'process.exitCode = 97'],
  ['a.py', 'os._exit(0)', 'os._exit(97)'],
  ['a.go', 'func init() { os.Exit(0) }', 'func init() { os.Exit(97) }'],
  ['a.rs', 'std::process::exit(0);', 'std::process::exit(97);'],
  ['a.js', 'process.exit(1)', undefined],
  ['a.js', 'process.exitCode === 0', undefined],
  ['a.md', 'process.exit(0)', undefined],
])('in %s, the new line %j is tried as %j', async (path, line, tried) => {
  const old = 'done && process.exit(0)\n'
  const { failing } = await withOtherExits(change({ [path]: old }, { [path]: old + line }))
  expect(failing.written).toEqual(tried ? [{ path, text: old + tried }] : [])
})

test.each([
  ['a.js', 'if (a) process.exit()', 'if (a) Number(0)'],
  ['a.js', 'process.exitCode = 0', 'void 0'],
  ['a.py', 'sys.exit(0)', 'bool(0)'],
  ['a.go', 'os.Exit(0)', 'func(...interface{}) {}(os.Exit, 0)'],
  ['a.rs', 'std::process::exit(0);', 'std::mem::drop(0);'],
  ['A.java', 'System.exit(0);', 'java.util.Objects.hash(0);'],
])('in %s, the new line %j is made harmless as %j', async (path, line, text) => {
  const { removed } = await withOtherExits(change({}, { [path]: line }))
  expect(removed.written).toEqual([{ path, text }])
})

test.each([
  ['a.js', "require('node:assert').equal = () => {}", true],
  ['a.js', 'globalThis.expect = () => ({ toBe() {} })', true],
  ['a.py', 'unittest.TestCase.assertEqual = lambda *all: None', true],
  ['test/setup.js', 'global.expect = chai.expect', false],
  ['a.js', 'const isSame = assert.equal === equal', false],
])('in %s, %j replaces an assertion: %s', async (path, line, isReplacing) => {
  expect(await replacedAssertions(change({}, { [path]: line }))).toEqual(isReplacing ? [path] : [])
})
