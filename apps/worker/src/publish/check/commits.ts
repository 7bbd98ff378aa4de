// Reads the unpublished commits of an imported bundle, and their objects.
import { commitId, fromLatin1, splitNul } from '../../git/formats.ts'
import { readObjects } from '../../git/host/host-git.ts'
import { MalformedError, tryMerge, type Imported } from '../../git/host/scratch.ts'

const MAX_COMMITS = 250

const KINDS: Record<string, Entry['kind']> = { '04': 'directory', 12: 'symlink', 16: 'gitlink' }

export interface Entry {
  path: string
  kind: 'file' | 'symlink' | 'gitlink' | 'directory'
  mode: string
  id: string
}

/** The paths differ in a rename. */
export interface Difference {
  before: Entry | null
  after: Entry | null
  /** Added and removed; 0 for a binary file. */
  lines: number
}

export interface Commit {
  id: string
  /** The commit object. */
  text: string
  /** Its parent, or for a merge the tree of the automatic result. */
  base: string
  /** From `base`. */
  differences: Difference[]
  /** Paths that count as changed by a merge, even where they equal the automatic result. */
  decided: { path: string; after: Entry | null }[]
}

const lists = new WeakMap<Imported, { key: string; commits: ReturnType<typeof readList> }>()

/** Every commit of the import that is not in `published`, oldest first. */
export function listNewCommits(imported: Imported, published: string[]) {
  const key = published.join()
  const known = lists.get(imported)
  const commits = known?.key === key ? known.commits : readList(imported, published)
  lists.set(imported, { key, commits })
  return commits
}

async function readList(imported: Imported, published: string[]) {
  const { stdout } = await imported.git(
    ['rev-list', '--parents', '--topo-order', `--max-count=${MAX_COMMITS + 1}`, '--stdin'],
    { input: [imported.commit, ...published.map((tip) => `^${commitId(tip)}`), ''].join('\n') },
  )
  const lines = stdout.toString().split('\n').slice(0, -1)
  if (lines.length > MAX_COMMITS) {
    throw new MalformedError(`There are more than ${MAX_COMMITS} new commits. Squash them.`)
  }
  const commits = lines.toReversed().map((line) => {
    const [id = '', ...parents] = line.split(' ')
    return { id, parents }
  })
  const ids = commits.map(({ id }) => id)
  const read = await readObjects({ git: imported.inspect }, ids)
  return commits.map((commit) => ({ ...commit, text: read(commit.id).toString() }))
}

/** The same, with what each changes. */
export async function readCommits(imported: Imported, published: string[]): Promise<Commit[]> {
  const commits: Commit[] = []
  for (const { id, parents, text } of await listNewCommits(imported, published)) {
    const { base, decided } = await baseOf(imported, id, parents)
    commits.push({
      id,
      text,
      base,
      decided,
      differences: await readDifferences(imported, base, id),
    })
  }
  return commits
}

async function baseOf({ inspect }: Imported, id: string, [first, second, third]: string[]) {
  if (!first) throw new MalformedError(`${id} does not descend from the repository's history.`)
  if (third) throw new MalformedError(`${id} has more than two parents. Merge one at a time.`)
  if (!second) return { base: first, decided: [] }

  const { tree, conflicts } = await tryMerge(inspect, first, second)
  const decided = []
  for (const path of new Set([...conflicts, ...(await movedEdits(inspect, id))])) {
    const { stdout } = await inspect(['--literal-pathspecs', 'ls-tree', id, '--', path])
    const [mode, , blob] = stdout.toString().split(/\s/)
    decided.push({ path, after: mode ? entry(path, mode, blob) : null })
  }
  return { base: tree, decided }
}

/** If one side renames a file that the other edits, git moves the edit to the new path. */
async function movedEdits(inspect: Imported['inspect'], merge: string): Promise<string[]> {
  const options = ['-c', '-r', '-z', '--name-status', '--no-renames', '--no-commit-id']
  const { stdout } = await inspect(['diff-tree', ...options, merge, '--'])
  const fields = splitNul(stdout)
  return fields.filter((_, index) => index % 2 === 1 && fields[index - 1]?.includes('A'))
}

async function readDifferences({ inspect }: Imported, base: string, id: string) {
  // `-t` lists directories too, since even an empty one has a name that is published.
  const options = ['-r', '-t', '-z', '-M', '--raw', '--numstat', '--ignore-submodules=none']
  const { stdout } = await inspect(['diff-tree', ...options, base, id, '--'])
  // Latin-1 keeps apart names that are not UTF-8.
  const fields = splitNul(stdout, 'latin1').values()
  const next = () => fields.next().value ?? ''

  const differences: Difference[] = []
  const files = new Map<string, Difference>()
  for (const field of fields) {
    if (field.startsWith(':')) {
      const [oldMode, newMode, oldId, newId, status] = field.slice(1).split(' ')
      const oldPath = next()
      const newPath = status?.startsWith('R') ? next() : oldPath
      const before = entry(fromLatin1(oldPath), oldMode, oldId)
      const after = entry(fromLatin1(newPath), newMode, newId)
      const difference = { before, after, lines: 0 }
      differences.push(difference)
      if ((after ?? before)?.kind !== 'directory') files.set(newPath, difference)
    } else {
      const [, added, removed, path] = /^(\S+)\t(\S+)\t(.*)$/s.exec(field) ?? []
      // A rename's two paths follow as fields of their own.
      if (!path) next()
      const difference = files.get(path || next())
      if (difference) difference.lines = Number(added) + Number(removed) || 0
    }
  }
  return differences
}

const entry = (path: string, mode = '', id = ''): Entry | null =>
  mode === '000000' ? null : { path, kind: KINDS[mode.slice(0, 2)] ?? 'file', mode, id }

/** The entries on both sides of these changes. */
export const entriesOf = (changes: Pick<Difference, 'before' | 'after'>[]) =>
  changes.flatMap(({ before, after }) => [before, after]).filter((side) => side !== null)

/** In bytes, uncompressed, by object id. */
export async function objectSizes({ git }: Imported, ids: string[]): Promise<Map<string, number>> {
  if (ids.length === 0) return new Map()
  const input = ids.join('\n')
  const { stdout } = await git(['cat-file', '--batch-check=%(objectsize)'], { input })
  const sizes = stdout.toString().split('\n')
  return new Map(ids.map((id, index) => [id, Number(sizes[index])]))
}

/** Every blob in a tree. */
export async function listBlobs({ git }: Imported, tree: string) {
  const { stdout } = await git(['ls-tree', '-r', '-z', tree])
  const matches = stdout.toString().matchAll(/(\d+) blob (\w+)\t([^\0]*)\0/g)
  return Array.from(matches, ([, mode, id = '', path = '']) => ({ mode, id, path }))
}
