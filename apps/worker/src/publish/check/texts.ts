// Reads the files that a commit adds, and those that came before it, as text.
import { createHash } from 'node:crypto'
import { splitNul } from '../../git/formats.ts'
import { readObjects } from '../../git/host/host-git.ts'
import type { Imported } from '../../git/host/scratch.ts'
import { listBlobs, objectSizes, type Commit, type Entry } from './commits.ts'

/** How much new content is read and scanned, uncompressed, across all the commits. */
export const MAX_CONTENT_BYTES = 64 * 1024 ** 2

/** A person's ruling covers a text through later edits of its file, and in no other file. */
export const fingerprint = (...parts: (string | null)[]) =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex')

export function isBlob(entry: Entry | null): entry is Entry {
  return entry?.kind === 'file' || entry?.kind === 'symlink'
}

export function newBlobs({ differences }: Commit) {
  return differences.flatMap(({ before, after }) =>
    isBlob(after) && after.id !== before?.id ? [after] : [],
  )
}

/** The text files in a tree that hold one of `texts`. `options` are for `git grep`. */
export async function blobsMatching(
  imported: Imported,
  tree: string,
  texts: string[],
  options: string[],
) {
  const input = [...new Set(texts)].map((text) => `${text}\n`).join('')
  const grep = ['grep', '-l', '-z', '-I', '-F', ...options, '-f', '-', tree, '--']
  const found = await imported.git(grep, { input, mayDecline: true })
  if (found.declined) return []
  const paths = new Set(splitNul(found.stdout))
  const blobs = await listBlobs(imported, tree)
  return blobs.flatMap(({ id, path }) => (paths.has(`${tree}:${path}`) ? id : []))
}

/** The smallest first, as far as they fit. */
export async function readTexts(imported: Imported, blobs: string[], maxBytes = MAX_CONTENT_BYTES) {
  let bytes = 0
  const ids = [...(await objectSizes(imported, blobs))]
    .toSorted(([, a], [, b]) => a - b)
    .filter(([, size]) => (bytes += size) <= maxBytes)
    .map(([id]) => id)
  const read = await readObjects(imported, ids)
  return ids.flatMap((id) => asTexts(read(id)))
}

/** Without its NUL bytes, a secret in UTF-16 reads like any other. */
export function asTexts(bytes: Buffer): string[] {
  if (!bytes.includes(0)) return [bytes.toString()]
  return [bytes.toString(), Buffer.from(bytes.filter((byte) => byte !== 0)).toString()]
}
