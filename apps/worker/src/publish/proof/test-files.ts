// Tells a change's tests from its other files, and finds the tests that it deletes or skips.
import { posix } from 'node:path'
import pMap from 'p-map'
import type { Files } from '../../git/host/mirror.ts'

/** A change, as the files of its base and of its commit. */
export interface ChangedFiles {
  paths: string[]
  before: Files
  after: Files
}

const TEST_DIRECTORY =
  /(?:^|\/)(?:[Tt]ests?|spec|e2e|fixtures|test[_-]?(?:data|fixtures|helpers|support|utils)|__(?:tests?|snapshots|mocks|fixtures)__|src\/\w+Test)\//
const TEST_NAME =
  /^(?:tests?|conftest)\.\w+$|^test[_-].*\.\w+$|[._-](?:tests?|spec|test-d)\.\w+$|(?:Tests?|IT)\.(?:java|kt|scala|groovy|cs|php|swift)$/
const SOURCE =
  /\.(?:[cm]?[jt]sx?|py|go|rs|java|kts?|scala|groovy|rb|php|cs|swift|c|cc|cpp|sh|bats|exs)$/

export const isTestPath = (path: string) =>
  TEST_DIRECTORY.test(path) || path.endsWith('.snap') || isTestSource(path)

export const isSource = (path: string) => SOURCE.test(path)

const hasTestName = (path: string) => TEST_NAME.test(posix.basename(path))
const isTestSource = (path: string) => hasTestName(path) && SOURCE.test(path)

/** Rust keeps unit tests at the end of the file that they test. */
export function splitRust(text: string): { code: string; tests: string } {
  const start = text.search(/^#\[cfg\(test\)\]\r?\n(?:#.*\r?\n){0,5}mod \w+ \{/m)
  const end = text.indexOf('\n}', start) + 2
  if (start === -1 || end === 1) return { code: text, tests: '' }
  return { code: text.slice(0, start) + text.slice(end), tests: text.slice(start, end) }
}

/** What turns the base into one that has the change's tests, and nothing else of it. */
export interface TestOverlay {
  copied: string[]
  removed: string[]
  written: { path: string; text: string }[]
  /** The change's other new files, which that base lacks. */
  absent: string[]
}

/** Null unless the change adds or edits tests, and changes something else too. */
export async function testOverlay({ paths, before, after }: ChangedFiles) {
  const overlay: TestOverlay = { copied: [], removed: [], written: [], absent: [] }
  let hasOthers = false
  for (const path of paths) {
    if (isTestPath(path)) overlay[after.has(path) ? 'copied' : 'removed'].push(path)
    else if (path.endsWith('.rs') && before.has(path)) {
      const [old, now] = [splitRust(await before.read(path)), splitRust(await after.read(path))]
      hasOthers ||= old.code.trim() !== now.code.trim()
      if (now.tests && now.tests !== old.tests)
        overlay.written.push({ path, text: `${old.code}\n${now.tests}\n` })
    } else {
      hasOthers = true
      if (!before.has(path)) overlay.absent.push(path)
    }
  }
  return hasOthers && overlay.copied.length + overlay.written.length > 0 ? overlay : null
}

const MAX_LINE_CHARS = 500

/** The last group that matches is the test's name. */
const DECLARATIONS = [
  /(?<![\w.])(?:t\.)?[xf]?(?:it|test|specify)(?:\.\w+)*(?:\( *| )(['"`])(.+?)(?<!\\)\1/,
  /^\s*(?:async )?def (test\w*)/,
  /^func ((?:Test|Fuzz|Example)\w*)\(/,
  /\b(?:void|function) (test\w+)\(/,
]
const ANNOTATION =
  /^\s*(?:@(?:Parameterized|Repeated)?Test\b|#\[(?:\w+::)?test\b|\[(?:Fact|Theory|Test)\])/
const ANNOTATED = /\b(?:void|fn|fun|Task) +(\w+|`[^`]+`)/

const SKIP = new RegExp(
  [
    /\b(?:it|test|describe|suite|context|t|this|ctx)(?:\.\w+)?\.(?:skip|skipIf|todo|only|fails|failing)\b/,
    /(?<![\w.])(?:x(?:it|test|describe)|f(?:it|describe)) ?\(? ?['"`]|[{,] *(?:skip|todo|only): *(?!false)[^\s\d].*(?:=>|function)/,
    /\bmark\.(?:skip|xfail)|\bpytest\.(?:skip|xfail|importorskip)\(|@(?:unittest\.)?(?:skip|expectedFailure)|\bskipTest\(|\bSkipTest\b|__test__ = False/,
    /\b\w+\.Skip(?:f|Now)?\(|^\/\/go:build |#\[ignore\b|@(?:Disabled|Ignore)|\bassume(?:True|False)\(/,
    /^(?:process\.exit|sys\.exit|os\._exit)\(0?\)/,
  ]
    .map(({ source }) => source)
    .join('|'),
)

/** The lines that are not comments. */
function codeLines(text: string): string[] {
  let isComment = false
  return text.split('\n').flatMap((whole) => {
    const line = whole.slice(0, MAX_LINE_CHARS).trimEnd()
    const wasComment = isComment || /^\s*\/\*/.test(line)
    isComment = wasComment && !whole.includes('*/')
    return wasComment || /^\s*(?:\/\/(?!go:build)|#(?!\[)|$)/.test(line) ? [] : line
  })
}

export interface Test {
  path: string
  name: string
  /** Its lines less its name, to recognise it after a rename. */
  body: string
  lines: string[]
}

export function testsIn(path: string, lines: string[]): Test[] {
  const tests: Test[] = []
  let isAnnotated = false
  for (const line of lines) {
    isAnnotated ||= ANNOTATION.test(line)
    const patterns: RegExp[] = isAnnotated ? [ANNOTATED] : DECLARATIONS
    const name = patterns.map((pattern) => pattern.exec(line)?.at(-1)).find(Boolean)
    const last = tests.at(-1)
    if (name) {
      tests.push({ path, name, body: line.replace(name, '').trim(), lines: [line] })
      isAnnotated = false
    } else if (last && !isAnnotated) {
      last.body += line.trim()
      last.lines.push(line)
    }
  }
  return tests
}

/** The items of each list that have no partner with the same key in the other. */
function unmatched<T>(first: T[], second: T[], keyOf: (item: T) => string): [T[], T[]] {
  const left = Map.groupBy(second, keyOf)
  return [first.filter((item) => !left.get(keyOf(item))?.pop()), [...left.values()].flat()]
}

/** The changed files that can hold tests, with their lines of code before and after. */
export function readTestSources({ paths, before, after }: ChangedFiles) {
  const sources = paths.filter((it) => (isTestPath(it) && SOURCE.test(it)) || it.endsWith('.rs'))
  // A runner that finds its files by name does not find a file that has lost such a name.
  const losesName = sources.some((path) => isTestSource(path) && !after.has(path))
  return pMap(
    sources.filter((path) => before.has(path) || !losesName || isTestSource(path)),
    async (path) => ({
      path,
      old: codeLines(await before.read(path)),
      now: codeLines(await after.read(path)),
    }),
    { concurrency: 4 },
  )
}

/** Gives the change the base's version of the tests in these files, and keeps its other code. */
export async function restoreTests(paths: string[], { before, after }: ChangedFiles) {
  const restore: TestOverlay = { copied: [], removed: [], written: [], absent: [] }
  for (const path of paths) {
    if (isTestPath(path)) restore[before.has(path) ? 'copied' : 'removed'].push(path)
    else {
      const { code } = splitRust(await after.read(path))
      const { tests } = splitRust(await before.read(path))
      if (tests.trim()) restore.written.push({ path, text: `${code}\n${tests}\n` })
    }
  }
  return restore
}

/** A file that moves may have to import from other paths. */
const withoutImports = (lines: string[]) =>
  lines.filter((line) => !/^(?:import|from|source) |^(?:const|let|var) .*\brequire\(/.test(line))

/**
 * A test that is only moved or renamed is not deleted. `restore` gives the change the tests that it
 * deletes or skips.
 */
export async function weakenedTests(change: ChangedFiles) {
  const files = await readTestSources(change)
  const declared = files.flatMap(({ path, old }) => testsIn(path, old))
  const current = files.flatMap(({ path, now }) => testsIn(path, now))
  const changed = unmatched(declared, current, ({ name }) => name)
  const [gone] = unmatched(...changed, ({ body }) => body)
  const textOf = (lines: string[]) => withoutImports(lines).join('\n') || lines.join('\n')
  const texts = new Set(files.map(({ now }) => textOf(now)))
  const emptied = files.filter(
    ({ path, old, now }) =>
      isTestSource(path) &&
      now.length === 0 &&
      !texts.has(textOf(old)) &&
      !declared.some((test) => test.path === path),
  )

  const skips = (lines: string[]) => lines.filter((line) => SKIP.test(line))
  const skipsOf = (side: 'old' | 'now') =>
    files.flatMap((file) => skips(file[side]).map((line) => ({ file, line: line.trim() })))
  const [added] = unmatched(skipsOf('now'), skipsOf('old'), ({ line }) => line)
  const skipping = [...new Set(added.map(({ file }) => file))].filter(
    ({ old, now }) => skips(now).length > skips(old).length,
  )

  const dropping = [...gone, ...emptied, ...skipping].map(({ path }) => path)
  const moves = movesOf(declared, current)
  // A new file that only skips its own tests takes nothing away.
  const linked = new Set(
    dropping.filter((it) => change.before.has(it) || moves.flat().includes(it)),
  )
  // Restoring one end of a move would declare a test twice. The set grows while it is read.
  for (const path of linked) {
    for (const end of moves.filter((move) => move.includes(path)).flat()) linked.add(end)
  }
  return {
    deleted: [...gone.map(({ name }) => name), ...emptied.map(({ path }) => path)],
    skipped: skipping.map(({ path }) => path),
    restore: await restoreTests([...linked], change),
  }
}

/** For each test that is now in another file, the two paths. */
function movesOf(declared: Test[], current: Test[]): string[][] {
  const [left, arrived] = unmatched(declared, current, ({ path, name }) => `${path}\0${name}`)
  const byName = Map.groupBy(arrived, ({ name }) => name)
  return left.flatMap(({ path, name }) => (byName.get(name) ?? []).map((to) => [path, to.path]))
}
