import type { Violation } from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import type { Commit, Entry } from './read-commits.ts'
import { objectSizes, readObjects } from './read-objects.ts'
import type { Imported } from './with-import.ts'

/** How much new content is read and scanned, uncompressed, across all the commits. */
export const MAX_CONTENT_BYTES = 64 * 1024 ** 2

/** Scans what the commits add: contents, names, messages and headers. */
export async function checkSecrets(
  imported: Imported,
  commits: Commit[],
  secrets: Secrets,
): Promise<Violation[]> {
  const ids = commits.flatMap((commit) => [commit.id, ...newBlobs(commit).map(({ id }) => id)])
  const sizes = await objectSizes(imported, ids)
  const count = [...sizes.values()].reduce((sum, size) => sum + size, 0)
  if (count > MAX_CONTENT_BYTES) {
    return [{ kind: 'too-many-bytes', count, limit: MAX_CONTENT_BYTES }]
  }

  const read = await readObjects(imported, ids)
  const violations: Violation[] = []
  for (const commit of commits) {
    const paths = new Set<string | null>(await secretNames(commit, secrets))
    if (await secrets.holdsSecret(asText(read(commit.id)), 'commit')) paths.add(null)

    let before: string[] | undefined
    for (const { id, path } of newBlobs(commit)) {
      const text = asText(read(id))
      if (!(await secrets.holdsSecret(text, path))) continue
      before ??= await oldTexts(imported, commit)
      if (await secrets.holdsSecret(text, path, before)) paths.add(path)
    }
    for (const path of paths) violations.push({ kind: 'secret', path, commit: commit.id })
  }
  return violations
}

function isBlob(entry: Entry | null): entry is Entry {
  return entry?.kind === 'file' || entry?.kind === 'symlink'
}

function newBlobs({ differences }: Commit): Entry[] {
  return differences.flatMap(({ before, after }) =>
    isBlob(after) && after.id !== before?.id ? [after] : [],
  )
}

/** All that the commit replaced, as far as it fits, so that moving a fixture is not a leak. */
async function oldTexts(imported: Imported, { differences }: Commit): Promise<string[]> {
  const blobs = differences.map(({ before }) => before).filter(isBlob)
  const sizes = await objectSizes(
    imported,
    blobs.map(({ id }) => id),
  )
  let bytes = 0
  const ids = [...sizes]
    .toSorted(([, a], [, b]) => a - b)
    .filter(([, size]) => (bytes += size) <= MAX_CONTENT_BYTES)
    .map(([id]) => id)
  const read = await readObjects(imported, ids)
  return ids.map((id) => asText(read(id)))
}

async function secretNames({ differences }: Commit, secrets: Secrets): Promise<string[]> {
  const old = differences.flatMap(({ before }) => (before ? [before.path] : []))
  const added = differences.flatMap(({ before, after }) =>
    after && after.path !== before?.path ? [after.path] : [],
  )
  if (!(await secrets.holdsSecret(added.join('\n'), 'names', old))) return []
  const found = await Promise.all(added.map((path) => secrets.holdsSecret(path, 'names', old)))
  return added.filter((_, index) => found[index])
}

/** Without its NUL bytes, a secret in UTF-16 reads like any other. */
function asText(bytes: Buffer): string {
  const text = bytes.toString()
  if (!bytes.includes(0)) return text
  const withoutNuls = Buffer.from(bytes.filter((byte) => byte !== 0))
  return `${text}\n${withoutNuls.toString()}`
}
