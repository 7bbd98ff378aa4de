// Finds the code in a change that could make a test runner report success whatever the tests find.
import { isSource, type ChangedFiles, type TestOverlay } from './test-files.ts'

const EXIT =
  /\b(?<before>(?:process\.(?:exit|reallyExit)|(?:sys\.|os\._)exit|(?:os|syscall)\.Exit|process::exit|System\.exit|getRuntime\(\)\.halt)\( *|process\.exitCode *= *)(?:0\b(?!\.)|(?=\)))/g

const REPLACES_ASSERTION =
  /(?:\bassert|assert(?:\/strict)?['"]\))\.(?:(?:deep|not)?(?:[sS]trict)?[eE]qual|ok|match|throws|rejects) *=[^=]|\bTestCase\.(?:assert|fail)\w* *=[^=]|\bglobal(?:This)?\.expect *= *(?:\(|function\b)/

/** Each changed source file that has new lines with this pattern, and where those are. */
async function newLinesWith(pattern: RegExp, { paths, before, after }: ChangedFiles) {
  async function search(path: string) {
    const text = await after.read(path)
    if (text.search(pattern) === -1) return []
    const known = Map.groupBy((await before.read(path)).split('\n'), (line) => line.trim())
    const lines = text.split('\n')
    const isNew = (line: string) => line.search(pattern) !== -1 && !known.get(line.trim())?.pop()
    const found = new Set(lines.flatMap((line, at) => (isNew(line) ? at : [])))
    return found.size > 0 ? [{ path, lines, found }] : []
  }
  return (await Promise.all(paths.filter(isSource).map(search))).flat()
}

/** The changed files, in which each new exit with success is an exit with failure. */
export async function withFailingExits(change: ChangedFiles): Promise<TestOverlay> {
  const written = (await newLinesWith(EXIT, change)).map(({ path, lines, found }) => ({
    path,
    text: lines
      .map((it, at) => (found.has(at) ? it.replaceAll(EXIT, '$<before>97') : it))
      .join('\n'),
  }))
  return { copied: [], removed: [], written, absent: [] }
}

/** The files in which the change overwrites a function of an assertion library. */
export const replacedAssertions = async (change: ChangedFiles) =>
  (await newLinesWith(REPLACES_ASSERTION, change)).map(({ path }) => path)
