import { git } from './git.ts'

const FIELDS = ['%H', '%T', '%cI', '%an', '%ae', '%cn', '%ce', '%B']

export type Commit = Awaited<ReturnType<typeof readCommits>>[number]

/** The commits that `git log` selects with these arguments, oldest first. */
export async function readCommits(directory: string, ...selection: string[]) {
  const format = `--format=${FIELDS.join('%n')}`
  const log = await git(directory, 'log', '-z', '--reverse', format, ...selection, '--')
  return log
    .split('\0')
    .filter(Boolean)
    .map((entry) => {
      const [sha = '', tree = '', date = '', ...rest] = entry.split('\n')
      const person = () => ({ name: rest.shift() ?? '', email: rest.shift() ?? '' })
      const author = person()
      const committer = person()
      return { sha, tree, date, author, committer, message: rest.join('\n').trimEnd() }
    })
}
