import type { ChangedFile, Changes } from '../state.ts'
import { countCommits, git, gitVerbatim } from './git.ts'

const STATUSES: Record<string, string> = { A: 'added', D: 'removed', R: 'renamed', T: 'changed' }
const RAW_ENTRY = /:\d+ \d+ (\w+) (\w+) (?:R\d+\0([^\0]+)|(\w))\0([^\0]+)\0/g

/** What `head` changes since it left `base`, as a pull request shows it. */
export async function readChanges(directory: string, base: string, head: string): Promise<Changes> {
  const range = `${base}...${head}`
  const [commits, diff, raw] = await Promise.all([
    countCommits(directory, base, head),
    gitVerbatim(directory, 'diff', '-M', range),
    git(directory, 'diff', '-M', '--raw', '--no-abbrev', '-z', range),
  ])
  const sections = diff.split(/^(?=diff --git )/m)
  const files = [...raw.matchAll(RAW_ENTRY)].map((entry): ChangedFile => {
    const [, before = '', after = '', renamedFrom, letter = 'R', filename = ''] = entry
    // Git prints a change of type as a deletion followed by an addition.
    const hunks = sections.splice(0, letter === 'T' ? 2 : 1).map((each) => /^@@[^]*/m.exec(each))
    const patch = hunks.map((match) => match?.[0] ?? '').join('')
    const lines = patch.split('\n')
    return {
      sha: letter === 'D' ? before : after,
      filename,
      previous_filename: renamedFrom,
      status: STATUSES[letter] ?? 'modified',
      additions: lines.filter((line) => line.startsWith('+')).length,
      deletions: lines.filter((line) => line.startsWith('-')).length,
      patch: patch.replace(/\n$/, '') || undefined,
    }
  })
  return { commits, diff, files }
}
