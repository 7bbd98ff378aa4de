import { basename } from 'node:path'
import type { Scope, Violation } from '@remit/core'
import { allowMatcher, denyMatcher } from './path-matchers.ts'

/** Tools write these, and one new dependency can change thousands of their lines. */
const LOCKFILE =
  /(?:^|\/)(?:[^/]+\.lock|[^/]*\.lockfile|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json|go\.sum|go\.work\.sum|Package\.resolved|\.terraform\.lock\.hcl)$/

/** One path that one commit adds, alters or removes. */
export interface Change {
  path: string
  /** The path that a rename removes. */
  from?: string
  /** It is or was a symbolic link or a submodule, either of which can stand for a directory. */
  isLink?: boolean
  /** Its content is the same as before. */
  isIntact?: boolean
  lines: number
}

/** Files are counted once, and lines in every commit that changes them. */
export function checkScope(changes: Change[], scope: Scope, hidden: string[] = []): Violation[] {
  if (!scope.write) return changes.length > 0 ? [{ kind: 'read-only' }] : []
  return [...checkPaths(changes, scope, hidden), ...checkSize(changes, scope)]
}

function checkPaths(changes: Change[], scope: Scope, hidden: string[]): Violation[] {
  const isProtected = denyMatcher(scope.protect)
  const isExcluded = denyMatcher(scope.exclude)
  const isAllowed = allowMatcher(scope.paths)

  const violations = new Map<string, Violation>()
  for (const { path: to, from, isLink = false, isIntact } of changes) {
    const isMove = isIntact && basename(from ?? '') === basename(to)
    for (const path of from === undefined ? [to] : [from, to]) {
      if (scope.approved.includes(path) || violations.has(path)) continue
      const isHidden = !isMove && hidden.includes(path)
      if (isHidden || isProtected(path, isLink)) violations.set(path, { kind: 'protected', path })
      else if (isExcluded(path, isLink)) violations.set(path, { kind: 'excluded', path })
      else if (!isAllowed(path, isLink)) violations.set(path, { kind: 'outside-paths', path })
    }
  }
  return [...violations.values()]
}

function checkSize(changes: Change[], { maxFiles, maxLines }: Scope): Violation[] {
  const files = new Set(changes.map(({ path }) => path)).size
  const lines = changes
    .filter(({ path }) => !LOCKFILE.test(path))
    .reduce((sum, change) => sum + change.lines, 0)
  const sizes = [
    { kind: 'too-many-files', count: files, limit: maxFiles },
    { kind: 'too-many-lines', count: lines, limit: maxLines },
  ] as const
  return sizes.filter(({ count, limit }) => count > limit)
}
