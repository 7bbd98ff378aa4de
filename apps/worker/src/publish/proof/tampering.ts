// Finds the code in a change that could make a test runner report success whatever the tests find.
import { extname } from 'node:path'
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

/** By extension, what takes an exit's code and does nothing. Go refuses an import that is not used. */
const NO_EXIT: Record<string, (call: string) => string> = {
  '.go': (call) => `func(...interface{}) {}(${call.replace('(', ', ')}`,
  '.java': () => 'java.util.Objects.hash(',
  '.py': () => 'bool(',
  '.rs': () => 'mem::drop(',
}

/** The changed files twice: with each new exit with success made to fail, and made to do nothing. */
export async function withOtherExits(change: ChangedFiles) {
  const files = await newLinesWith(EXIT, change)
  const rewrite = (replace: (call: string, path: string) => string): TestOverlay => {
    const written = files.map(({ path, lines, found }) => {
      const edit = (line: string) => line.replaceAll(EXIT, (_, call: string) => replace(call, path))
      return { path, text: lines.map((it, at) => (found.has(at) ? edit(it) : it)).join('\n') }
    })
    return { copied: [], removed: [], written, absent: [] }
  }
  return {
    failing: rewrite((call) => `${call}97`),
    removed: rewrite((call, path) =>
      call.includes('(') ? `${NO_EXIT[extname(path)]?.(call) ?? 'Number('}0` : 'void 0',
    ),
  }
}

/** The files in which the change overwrites a function of an assertion library. */
export const replacedAssertions = async (change: ChangedFiles) =>
  (await newLinesWith(REPLACES_ASSERTION, change)).map(({ path }) => path)
