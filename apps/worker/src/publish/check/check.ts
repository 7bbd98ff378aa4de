// Checks every unpublished commit against the Mandate, outside the sandbox.
import { basename, dirname } from 'node:path'
import type { Scope, Violation } from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import { fromLatin1, splitNul, type Work } from '../../git/formats.ts'
import type { Mirror } from '../../git/host/mirror.ts'
import { MalformedError, withImport, type Imported } from '../../git/host/scratch.ts'
import type { PrivateText } from '../privacy.ts'
import { entriesOf, readCommits, type Commit, type Entry } from './commits.ts'
import {
  checkLinks,
  checkSymlinks,
  readLfsContent,
  withLfsContent,
  type LinkOptions,
} from './links.ts'
import { checkQuotations } from './quotations.ts'
import { checkScope, guardMatcher, type Change } from './scope.ts'
import { checkSecrets } from './secrets.ts'

interface CheckOptions {
  /** Tips that the remote has, and the mirror too. What they contain is not checked. */
  published: string[]
  scope: Scope
  /** Credential files that the agent cannot read. It may move one, but not change or delete it. */
  hidden?: string[]
  secrets: Secrets
  /** What no file may quote, because the repository is public. */
  unquotable?: PrivateText[]
  /** Makes a commit message harmless on the Forge. */
  sanitize?: (message: string) => string
  links?: LinkOptions
}

/** Returns why the work may not be published, or an empty list. Throws only if the check could not be made. */
export async function checkCommits(
  mirror: Mirror,
  work: Work,
  { published, scope, hidden = [], secrets, unquotable = [], sanitize, links }: CheckOptions,
): Promise<Violation[]> {
  const violations = await withImport(mirror, work, async (imported): Promise<Violation[]> => {
    const commits = await readCommits(imported, published)
    if (commits.length > 0 && !scope.write) return [{ kind: 'read-only' }]
    const withContent = await withLfsContent(imported, mirror, commits)
    const affected = await findAffected(imported, commits, guardMatcher(scope))
    const found = [
      ...checkScope(commits.flatMap(changesOf), scope, hidden, affected),
      ...(await checkSecrets(imported, withContent, secrets, scope)),
    ]
    if (found.some(({ kind }) => kind === 'too-many-bytes')) return found
    await readLfsContent(imported)
    found.push(...(await checkQuotations(imported, withContent, unquotable, scope)))
    if (links) found.push(...(await checkLinks(imported, withContent, links)))
    const messages = sanitize ? checkMessages(commits, sanitize) : []
    return [...found, ...messages, ...(await checkSymlinks(imported, commits))]
  }).catch((error: unknown): Violation[] => {
    if (error instanceof MalformedError) return [{ kind: 'malformed', detail: error.message }]
    throw error
  })
  return violations.map((violation) => maskViolation(violation, secrets))
}

function changesOf({ differences, decided }: Commit): Change[] {
  const changes = differences.flatMap(({ before, after, lines }) => {
    const entry = after ?? before
    if (!entry || entry.kind === 'directory') return []
    const isLink = [before, after].some((side) => side && side.kind !== 'file')
    const isIntact = before?.id === after?.id
    const sides = { before: contentOf(before), after: contentOf(after) }
    return [{ path: entry.path, from: before?.path, isLink, isIntact, ...sides, lines }]
  })
  return [
    ...changes,
    ...decided.map(({ path, after }) => ({ path, after: contentOf(after), lines: 0 })),
  ]
}

const contentOf = (entry: Entry | null) => (entry ? `${entry.mode}:${entry.id}` : undefined)

/** Violations are shown to people, and a file's name may hold a secret. */
function maskViolation(violation: Violation, { mask }: Secrets): Violation {
  if ('detail' in violation) return { ...violation, detail: mask(violation.detail) }
  if (!('path' in violation) || violation.path === null) return violation
  const affects = 'affects' in violation && violation.affects
  return { ...violation, path: mask(violation.path), ...(affects && { affects: mask(affects) }) }
}

/** A Forge acts on commit messages too. A message that `sanitize` would change is refused. */
function checkMessages(commits: Commit[], sanitize: (message: string) => string): Violation[] {
  return commits.flatMap(({ id: commit, text }) => {
    const message = text.slice(text.indexOf('\n\n'))
    return sanitize(message) === message ? [] : [{ kind: 'message', commit }]
  })
}

// A `.gitattributes` can change what a checkout writes for a file whose blob stays the same.

const CONVERSIONS = new Set(['text', 'eol', 'crlf', 'ident', 'filter', 'working-tree-encoding'])

/** Maps each changed `.gitattributes` to one guarded file whose checkout it changes. */
async function findAffected(
  imported: Imported,
  commits: Commit[],
  isGuarded: (path: string) => boolean,
): Promise<Map<string, string>> {
  const affected = new Map<string, string>()
  for (const { id, base, differences } of commits) {
    const changed = entriesOf(differences).filter(({ path }) => basename(path) === '.gitattributes')
    if (changed.length === 0) continue
    const before = await readConversions(imported, base, isGuarded)
    const after = await readConversions(imported, id, isGuarded)
    const converted = [...after.keys()]
      .filter((file) => before.has(file) && String(before.get(file)) !== String(after.get(file)))
      .map(fromLatin1)
    for (const { path } of changed) {
      const directory = dirname(path)
      const file = converted.find((each) => directory === '.' || each.startsWith(`${directory}/`))
      if (file) affected.set(path, file)
    }
  }
  return affected
}

/** The sorted conversions of each guarded file in a tree, by its name in Latin-1. */
async function readConversions(
  { git, inspect }: Imported,
  tree: string,
  isGuarded: (path: string) => boolean,
): Promise<Map<string, string[]>> {
  // Before git 2.40, `check-attr` can read a tree only through the index.
  await inspect(['read-tree', tree])
  const listed = await git(['ls-files', '-z'])
  const files = splitNul(listed.stdout, 'latin1').filter((file) => isGuarded(fromLatin1(file)))
  const input = Buffer.from(files.map((file) => `${file}\0`).join(''), 'latin1')
  const { stdout } = await git(['check-attr', '--cached', '--all', '-z', '--stdin'], { input })
  await git(['read-tree', '--empty'])

  const conversions = new Map<string, string[]>(files.map((file) => [file, []]))
  const found = stdout.toString('latin1').matchAll(/([^\0]*)\0([^\0]*)\0([^\0]*)\0/g)
  for (const [, file = '', name = '', value] of found) {
    if (CONVERSIONS.has(name)) conversions.get(file)?.push(`${name}=${value}`)
  }
  return new Map(conversions.entries().map(([file, list]) => [file, list.toSorted()]))
}
