import { protectedPaths, type Policy, type RepositoryPolicy } from '../policy/policy.ts'
import type { Profile } from '../policy/profile.ts'
import type { Scope } from './mandate.ts'
import type { Violation } from './violation.ts'

/** The repository less its protected paths. `bounds` can only narrow it. */
export const scopeFor = (
  policy: Policy,
  repository: RepositoryPolicy,
  profile: Profile,
  bounds: Pick<Scope, 'paths' | 'exclude'>,
): Scope => ({
  write: profile.write,
  paths: bounds.paths,
  exclude: bounds.exclude,
  protect: protectedPaths(repository),
  approved: [],
  maxFiles: policy.limits.files,
  maxLines: policy.limits.lines,
})

/** A scope just wide enough for what was refused, or null if no person may allow it. */
export function approveViolations(scope: Scope, violations: Violation[]): Scope | null {
  const wider = { ...scope, approved: [...scope.approved] }
  for (const violation of violations) {
    switch (violation.kind) {
      case 'outside-paths':
      case 'excluded':
      case 'protected':
        wider.approved.push(violation.path)
        break
      case 'too-many-files':
        wider.maxFiles = violation.count
        break
      case 'too-many-lines':
        wider.maxLines = violation.count
        break
      case 'read-only':
      case 'symlink':
      case 'unknown-commit':
      case 'local-lfs':
      case 'secret':
      case 'too-many-bytes':
      case 'message':
      case 'malformed':
        return null
    }
  }
  return wider
}
