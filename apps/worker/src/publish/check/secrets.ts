// Finds secrets, and masks that the agent has written back, in unpublished commits.
import type { Scope, SecretFinding, Violation } from '@remit/core'
import { isOwnCredential, MASK, type FoundSecret, type Secrets } from '@remit/core/secrets'
import { readObjects } from '../../git/host/host-git.ts'
import type { Imported } from '../../git/host/scratch.ts'
import { objectSizes, type Commit } from './commits.ts'
import { asTexts, fingerprint, isBlob, MAX_CONTENT_BYTES, newBlobs, readTexts } from './texts.ts'

/** The rest are reported once these are fixed. */
const MAX_FINDINGS = 50

/**
 * Scans what the commits add: contents, names, messages and headers. A finding that a person has
 * marked as no secret passes.
 */
export async function checkSecrets(
  imported: Imported,
  commits: Commit[],
  secrets: Secrets,
  { approvals = [] }: Scope,
): Promise<Violation[]> {
  const ids = commits.flatMap((commit) => [commit.id, ...newBlobs(commit).map(({ id }) => id)])
  const sizes = await objectSizes(imported, ids)
  const count = [...sizes.values()].reduce((sum, size) => sum + size, 0)
  if (count > MAX_CONTENT_BYTES) {
    return [{ kind: 'too-many-bytes', count, limit: MAX_CONTENT_BYTES }]
  }

  const read = await readObjects(imported, ids)
  const seen = new Set(approvals.flatMap((each) => (each.kind === 'finding' ? each.content : [])))
  const findings: SecretFinding[] = []
  for (const commit of commits) {
    for await (const finding of scan(imported, commit, read, secrets)) {
      const content = finding.kind === 'secret' && finding.content
      if (content && seen.has(content)) continue
      if (content) seen.add(content)
      if (findings.push(finding) === MAX_FINDINGS) return findings
    }
  }
  return findings
}

async function* scan(
  imported: Imported,
  commit: Commit,
  read: (id: string) => Buffer,
  secrets: Secrets,
): AsyncGenerator<SecretFinding> {
  const secretIn = (path: string | null, { rule, value }: FoundSecret) => ({
    kind: 'secret' as const,
    path,
    commit: commit.id,
    rule,
    ...(isOwnCredential(rule) ? {} : { content: fingerprint(path, rule, value) }),
  })
  const isNewTo = (before: string[]) => (found: FoundSecret) =>
    !before.some((old) => old.includes(found.value))
  const distinct = (texts: string[]) =>
    Map.groupBy(texts.flatMap(secrets.find), ({ value }) => value)
      .values()
      .flatMap((same) => same.slice(0, 1))
      .toArray()

  const oldPaths = commit.differences.flatMap(({ before }) => before?.path ?? [])
  for (const { before, after } of commit.differences) {
    if (!after || after.path === before?.path) continue
    for (const found of distinct([after.path]).filter(isNewTo(oldPaths))) {
      yield secretIn(after.path, found)
    }
  }
  for (const found of distinct(asTexts(read(commit.id)))) yield secretIn(null, found)

  // All that the commit replaced, so that moving a fixture is not a leak.
  const replacedIds = commit.differences.flatMap(({ before }) => (isBlob(before) ? before.id : []))
  let replaced: string[] | undefined
  for (const { id, path } of newBlobs(commit)) {
    const texts = asTexts(read(id))
    const all = distinct(texts)
    const text = texts.at(-1) ?? ''
    if (all.length === 0 && !text.includes(MASK)) continue

    replaced ??= await readTexts(imported, replacedIds)
    for (const found of all.values().filter(isNewTo(replaced))) {
      yield { ...secretIn(path, found), line: found.line }
    }

    for (const line of addedMasks(text, replaced)) {
      yield { kind: 'mask', path, commit: commit.id, line }
    }
  }
}

/** The numbers of the lines that hold a mask, beyond those that the `replaced` texts had. */
function addedMasks(text: string, replaced: string[]): number[] {
  const had = Map.groupBy(replaced.flatMap(maskedLines), ({ whole }) => whole)
  return maskedLines(text).flatMap(({ whole, line }) => (had.get(whole)?.pop() ? [] : line))
}

function maskedLines(text: string) {
  if (!text.includes(MASK)) return []
  return text
    .split('\n')
    .flatMap((raw, index) => (raw.includes(MASK) ? { line: index + 1, whole: raw.trim() } : []))
}
