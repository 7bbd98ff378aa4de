// Finds the tests that a change keeps, but that assert less than they did.
import {
  readTestSources,
  restoreTests,
  isTestPath,
  testsIn,
  type ChangedFiles,
  type Test,
} from './test-files.ts'

const anyOf = (patterns: RegExp[], flags?: string) =>
  new RegExp(patterns.map(({ source }) => source).join('|'), flags)

const ASSERTION = anyOf(
  [
    /(?<![\w.])(?:(?:self|this|t|Assert|Assertions)\.)?(?:debug_)?[aA]ssert\w*(?:\.\w+)*(?:!?\(| (?![=,}]))/,
    /(?<![\w.])(?:(?:deep|not)?(?:[sS]trict)?[eE]qual|ok|match|throws|rejects)\(/,
    /\b(?:test|check|verify)[A-Z]\w*\(t,/, // Go's helpers
    /\bexpect\(|\.should\b|\brequire\.[A-Z]\w*\(|\bpytest\.(?:raises|warns)\(/,
    /\bt\.(?:Errorf?|Fatalf?|is|not|true|false|ok|same|like|match|throws\w*|\w*[eE]quals?)\(/,
  ],
  'g',
)

/** Each holds for almost any value. */
const LOOSE = anyOf([
  /\.toBe(?:Defined|Truthy)\(|\.not\.toBe(?:Null|Undefined)\(|\bexpect\.anything\(/,
  /[aA]ssert(?:Is)?Not(?:None|Null)\(|\.Not(?:Nil|Empty)\(|^assert \S+ is not None$/,
  /(?:[aA]ssert(?:True|!)?|ok|expect|\.True)[( ](?:t, )?(?:[tT]rue|1)\b(?! *[=<>])|(?:\|\| true| or True)\b/,
  /^(?:assert|(?:assert\.)?ok)\([\w.]+(?:\([^()]*\))?\);?$/,
])

/** A line is listed once for each assertion in it. */
const assertionsIn = (lines: string[]) =>
  lines.flatMap((whole) => {
    const line = whole.trim()
    return LOOSE.test(line) ? [] : Array.from(line.matchAll(ASSERTION), () => line)
  })

/** A file that declares no tests, such as a script or a helper, counts as one. */
function testsOrFile(path: string, lines: string[]): Pick<Test, 'name' | 'lines'>[] {
  const tests = testsIn(path, lines)
  return tests.length === 0 && isTestPath(path) && lines.length > 0
    ? [{ name: path, lines }]
    : tests
}

/**
 * An assertion that is only moved, or that expects another value, does not count. `restore` gives
 * the change the base's version of these tests.
 */
export async function weakenedAssertions(change: ChangedFiles) {
  const files = await readTestSources(change)
  const countIn = (side: 'old' | 'now') =>
    Map.groupBy(
      files.flatMap((file) => assertionsIn(file[side])),
      (line) => line,
    )
  const [before, after] = [countIn('old'), countIn('now')]
  const isLost = (line: string) => (after.get(line)?.length ?? 0) < (before.get(line)?.length ?? 0)

  const names: string[] = []
  const paths: string[] = []
  for (const { path, old, now } of files) {
    const byName = (lines: string[]) => Map.groupBy(testsOrFile(path, lines), ({ name }) => name)
    const current = byName(now)
    const weakened = [...byName(old)].filter(([name, tests]) => {
      const kept = current.get(name) ?? []
      // A deleted test is reported as that.
      if (kept.length < tests.length) return false
      const had = assertionsIn(tests.flatMap(({ lines }) => lines))
      return (
        assertionsIn(kept.flatMap(({ lines }) => lines)).length < had.length && had.some(isLost)
      )
    })
    if (weakened.length === 0) continue
    names.push(...weakened.map(([name]) => name))
    paths.push(path)
  }
  return { names, restore: await restoreTests(paths, change) }
}
