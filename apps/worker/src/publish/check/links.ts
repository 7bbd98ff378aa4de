// Checks what commits point to: submodules, Git LFS content and symbolic links.
import { stat } from 'node:fs/promises'
import type { Violation } from '@remit/core'
import { readObjects } from '../../git/host/host-git.ts'
import { oidOf } from '../../git/host/lfs.ts'
import type { Mirror } from '../../git/host/mirror.ts'
import { MalformedError, type Imported } from '../../git/host/scratch.ts'
import { lfsPath, MAX_POINTER_BYTES, parsePointer } from '../../sandbox/inside/lfs-pointer.ts'
import {
  entriesOf,
  listBlobs,
  objectSizes,
  type Commit,
  type Difference,
  type Entry,
} from './commits.ts'
import { MAX_CONTENT_BYTES } from './texts.ts'

export interface LinkOptions {
  /** False if the Forge cannot receive the content of LFS files. */
  takesLfs: boolean
  lacksCommit(submodule: string, commit: string): Promise<boolean>
}

/** A submodule's commit and an LFS file's content must be available to whoever fetches the commits. */
export async function checkLinks(
  { lfs }: Imported,
  commits: Commit[],
  options: LinkOptions,
): Promise<Violation[]> {
  const entries = commits.flatMap(({ differences }) => differences.flatMap((it) => it.after ?? []))
  const violations: Violation[] = []
  for (const { path, kind, id } of new Map(entries.map((it) => [it.path, it])).values()) {
    if (kind === 'gitlink' && (await options.lacksCommit(path, id))) {
      violations.push({ kind: 'unknown-commit', path })
    }
  }
  if (options.takesLfs) return violations
  const carried = new Set(lfs.values())
  const paths = new Set(entries.filter(({ id }) => carried.has(id)).map(({ path }) => path))
  return [...violations, ...paths.values().map((path) => ({ kind: 'local-lfs', path }) as const)]
}

/** The content of the LFS files that came with the commits. Check its size first. */
export async function readLfsContent(imported: Imported): Promise<Buffer[]> {
  const read = await readObjects(imported, [...imported.lfs.values()])
  return Array.from(imported.lfs, ([oid, blob]) => {
    if (oidOf(read(blob)) === oid) return read(blob)
    throw new MalformedError(`The content of the LFS object ${oid} does not match its name.`)
  })
}

/** The same commits, as if each LFS file that they bring had been committed with its content. */
export async function withLfsContent(imported: Imported, mirror: Mirror, commits: Commit[]) {
  const { lfs, inspect } = imported
  if (lfs.size === 0) return commits
  const input = [...lfs.values()].join('\n')
  const { stdout: types } = await inspect(['cat-file', '--batch-check=%(objecttype)'], { input })
  if (types.toString() !== 'blob\n'.repeat(lfs.size)) {
    throw new MalformedError('The bundle lacks the content of an LFS file.')
  }
  const oids = await readPointers(imported, commits)
  const unseen = new Map(lfs)

  async function withContent({ before, after, lines }: Difference): Promise<Difference> {
    const oid = (after && oids.get(after.id)) ?? ''
    const id = lfs.get(oid)
    if (!after || !id) return { before, after, lines }
    unseen.delete(oid)
    return { before: before && (await oldContent(before)), after: { ...after, id }, lines }
  }

  /** A secret that the file held already is no leak. */
  async function oldContent(entry: Entry): Promise<Entry> {
    const oid = oids.get(entry.id)
    if (!oid) return entry
    const path = lfsPath(mirror.objectsDir, oid)
    const size = (await stat(path).catch(() => null))?.size ?? Infinity
    if (size > MAX_CONTENT_BYTES) return { ...entry, id: lfs.get(oid) ?? entry.id }
    const { stdout } = await imported.git(['hash-object', '-w', '--no-filters', path])
    return { ...entry, id: stdout.toString().trim() }
  }

  const result: Commit[] = []
  for (const commit of commits) {
    const differences: Difference[] = []
    for (const difference of commit.differences) differences.push(await withContent(difference))
    result.push({ ...commit, differences })
  }
  // Every object in the bundle is uploaded, so those that no commit points to are checked too.
  const others = Array.from(unseen, ([oid, id]): Difference => {
    const after = { path: `LFS object ${oid}`, kind: 'file', mode: '100644', id } as const
    return { before: null, after, lines: 0 }
  })
  const id = imported.commit
  if (others.length > 0) result.push({ id, text: '', base: id, decided: [], differences: others })
  return result
}

/** Maps each small blob that the commits touch to its oid, if it is a pointer. */
async function readPointers(imported: Imported, commits: Commit[]) {
  const entries = entriesOf(commits.flatMap(({ differences }) => differences))
  const blobs = entries.filter(({ kind }) => kind === 'file').map(({ id }) => id)
  const sizes = await objectSizes(imported, blobs)
  const small = blobs.filter((id) => (sizes.get(id) ?? Infinity) <= MAX_POINTER_BYTES)
  const read = await readObjects(imported, small)
  return new Map(small.map((id) => [id, parsePointer(read(id).toString())?.oid]))
}

// Linux's own limits.
const MAX_HOPS = 40
const MAX_TARGET_CHARS = 4096

/** How a checkout reads a path: Linux exactly, macOS ignoring case, Windows with either slash. */
const SPELLINGS = [
  (path: string) => path,
  (path: string) => path.normalize('NFC').toLowerCase(),
  (path: string) => path.toLowerCase().replaceAll('\\', '/'),
]

/** A link that stays inside on its own can lead out through another, so all are followed. */
export async function checkSymlinks(imported: Imported, commits: Commit[]): Promise<Violation[]> {
  const escaping = new Set<string>()
  for (const { id, differences } of commits) {
    const changed = entriesOf(differences).filter(({ kind }) => kind === 'symlink')
    if (changed.length === 0) continue

    const links = await readLinks(imported, id)
    for (const spell of SPELLINGS) {
      const targets = new Map(links.map(([path, target]) => [spell(path), spell(target)]))
      const changedLinks = new Set(changed.map(({ path }) => spell(path)))
      for (const [path, target] of links) {
        const { escapes, visited } = follow(spell(path), spell(target), targets)
        if (escapes && !visited.isDisjointFrom(changedLinks)) escaping.add(path)
      }
    }
  }
  return [...escaping].map((path) => ({ kind: 'symlink', path }))
}

type Link = [path: string, target: string]

async function readLinks(imported: Imported, commit: string): Promise<Link[]> {
  const links = (await listBlobs(imported, commit)).filter(({ mode }) => mode === '120000')
  const ids = links.map(({ id }) => id)
  const read = await readObjects(imported, ids)
  // The system reads a target up to its first NUL.
  return links.map(({ id, path }) => [path, read(id).toString().replace(/\0.*/s, '')])
}

function follow(path: string, target: string, targets: Map<string, string>) {
  const visited = new Set([path])
  const position = path.split('/').slice(0, -1)
  let hops = 0

  function staysInside(text: string): boolean {
    if (++hops > MAX_HOPS || text.length > MAX_TARGET_CHARS) return false
    if (/^(?:\/|[a-z]:)/.test(text)) return false
    return text.split('/').every((segment) => {
      if (segment === '' || segment === '.') return true
      if (segment === '..') return position.pop() !== undefined
      if (/^(?:\.git[. ]*|git~1)$/.test(segment)) return false
      const next = [...position, segment].join('/')
      visited.add(next)
      const onward = targets.get(next)
      if (onward !== undefined) return staysInside(onward)
      position.push(segment)
      return true
    })
  }

  return { escapes: !staysInside(target), visited }
}
