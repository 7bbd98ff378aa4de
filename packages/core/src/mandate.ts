import type { WorkLimits } from './budget.ts'
import type { Place, Sender } from './trigger.ts'

/** Who is responsible for the work. */
export interface Actor {
  sender: Sender
  /** Where they asked. Their permission is checked there again later. */
  place: Place
  /** Set when a Rule, and no person, authorised the work. */
  rule?: string
}

/** A refused change that a person has allowed. `content` is its Violation's. */
type Approval =
  | { kind: 'path'; path: string; content: string }
  | { kind: 'too-many-files' | 'too-many-lines'; count: number; content: string }
  | { kind: 'quotation'; content: string }
  /** A teammate has confirmed that this SecretFinding is not a secret. */
  | { kind: 'finding'; path: string | null; line?: number; rule?: string; content: string }

/** What a Ticket may change. Patterns are globs over paths from the repository's root. */
export interface Scope {
  write: boolean
  /** It is read-only until a person accepts a plan. The other fields bound the planned change. */
  isPlan?: true
  /** A changed path must match one of these, unless there are none. */
  paths: string[]
  /** What the requester said to leave alone. */
  exclude: string[]
  /** Paths that the Policy protects from every Ticket. */
  protect: string[]
  /** The approved paths, for display. The check reads only `approvals`. */
  approved: string[]
  /** Oldest first. A Mandate from 0.1.0 has none. */
  approvals?: Approval[]
  maxFiles: number
  maxLines: number
  /** The MCP tools that it may call, each as `server/tool`. A Mandate from 0.1.0 has none. */
  tools?: string[]
}

export type Effort = 'off' | 'low' | 'high' | 'max'

/** The branch that a Ticket's work starts from, and that its pull request goes into. */
export interface Base {
  branch: string
  chosenBy: 'requester' | 'policy'
}

/** What a Mandate grants, and on what basis. */
export interface Grant {
  actor: Actor
  /** The one Trigger that grants the work. */
  triggerId: string
  /** Related Triggers. They grant nothing. */
  evidence: string[]
  policyVersion: number
  /** In the requester's own words. */
  request: string
  profile: string
  model: string
  effort: Effort
  scope: Scope
  /** Null for the repository's default branch. */
  base: Base | null
  /** Limits on the Ticket's total, across all its Mandates. */
  budget: WorkLimits
}

export interface Mandate extends Grant {
  id: number
  ticketId: number
  predecessorId: number | null
}

/** Why commits may not be published. It names files and never quotes their content. */
export type Violation =
  | { kind: 'read-only' }
  /** `content` identifies the path's mode and blob, before and after. 0.1.0 did not record it. */
  | {
      kind: 'outside-paths' | 'excluded' | 'protected'
      path: string
      content?: string
      unshown?: Unshown
      /** For a `.gitattributes`: a protected or excluded file whose checkout it changes. */
      affects?: string
    }
  /** The path ends up as approved, but an earlier commit has other content in it. */
  | { kind: 'unapproved-history'; path: string }
  /** A symbolic link that leads out of the repository or into its git directory. */
  | { kind: 'symlink'; path: string }
  /** A submodule is moved to a commit that its own repository does not have. */
  | { kind: 'unknown-commit'; path: string }
  /** A new LFS file, whose content a bundle cannot bring to a local repository. */
  | { kind: 'local-lfs'; path: string }
  | SecretFinding
  /** A file for a public repository quotes a private text. `content` identifies the words in it. */
  | { kind: 'quotation'; path: string; line: number; content: string }
  /** Its message would ping somebody, or close an issue that is not the Ticket's. */
  | { kind: 'message'; commit: string }
  /** `content` identifies the whole change. */
  | { kind: 'too-many-files' | 'too-many-lines'; count: number; limit: number; content?: string }
  | { kind: 'too-many-bytes'; count: number; limit: number }
  /** Git itself refuses the commits, or they do not descend from the repository's history. */
  | { kind: 'malformed'; detail: string }

/** Why the diff of a refusal does not show all of a file. */
export type Unshown = 'binary' | 'too-long' | 'hidden'

/**
 * Text that must not be published. `content` identifies it within its file, for `not-secret`.
 * Remit's own credentials have no `content`, so nobody can pass them. 0.1.0 recorded no line or
 * rule.
 */
export type SecretFinding =
  /** `path` is null for a commit's message or header. There is no `line` then, or in a file's name. */
  | {
      kind: 'secret'
      path: string | null
      commit: string
      line?: number
      rule?: string
      content?: string
    }
  /** The agent has written back a mask that it was shown. */
  | { kind: 'mask'; path: string; commit: string; line: number }

const APPROVABLE: Violation['kind'][] = [
  'outside-paths',
  'excluded',
  'protected',
  'quotation',
  'too-many-files',
  'too-many-lines',
]

/** Whether `approve` can lift this refusal. */
export const isApprovable = (violations: Violation[] | null) =>
  violations?.every(({ kind }) => APPROVABLE.includes(kind)) ?? false

/**
 * A scope that also allows exactly the refused content, or null if nobody may approve it. A
 * violation with no `content` allows nothing, so the change is refused again, with a diff to
 * approve.
 */
export function approveViolations(scope: Scope, violations: Violation[]): Scope | null {
  if (!isApprovable(violations)) return null
  const approved = new Set(scope.approved)
  const approvals = [...(scope.approvals ?? [])]
  for (const violation of violations) {
    if (!('content' in violation) || !violation.content) continue
    const { content } = violation
    if ('count' in violation) {
      approvals.push({ kind: violation.kind, count: violation.count, content })
    } else if (violation.kind === 'quotation') approvals.push({ kind: 'quotation', content })
    else if (violation.path !== null) {
      approved.add(violation.path)
      approvals.push({ kind: 'path', path: violation.path, content })
    }
  }
  return { ...scope, approved: [...approved], approvals }
}

const isFinding = (violation: Violation) => violation.kind === 'secret' || violation.kind === 'mask'

/**
 * The finding that `not-secret` would pass: the first one. Null if there is none, or if another
 * finding can never be passed.
 */
export function passableFinding(violations: Violation[] | null): PassableFinding | null {
  const findings = violations?.filter(isFinding) ?? []
  return findings.every(isPassable) ? (findings[0] ?? null) : null
}

type PassableFinding = Extract<SecretFinding, { kind: 'secret' }> & { content: string }

const isPassable = (finding: SecretFinding): finding is PassableFinding =>
  finding.kind === 'secret' && finding.content !== undefined

/** A scope that also passes this finding, and nothing else. */
export function passFinding(scope: Scope, finding: PassableFinding): Scope {
  const { path, line, rule, content } = finding
  const approval = { kind: 'finding', path, line, rule, content } as const
  return { ...scope, approvals: [...(scope.approvals ?? []), approval] }
}
