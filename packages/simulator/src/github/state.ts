import type { BranchRules } from './branch-rules.ts'
import type { Delivery, Webhooks } from './webhooks.ts'

export const APP = { id: 4242, slug: 'remit', clientId: 'Iv23liRemitStandIn00', bot: 'remit[bot]' }
export const TOKEN_USER = 'remit'

export type Role = 'admin' | 'maintain' | 'write' | 'triage' | 'read' | 'none'

/** Everything one stand-in knows. Records name people by login. */
export interface State {
  url: string
  directory: string
  clockOffsetMs: number
  lastId: number
  /** Keyed by lower-case login. */
  accounts: Map<string, Account>
  /** Keyed by lower-case full name, former ones included. */
  repositories: Map<string, RepositoryRecord>
  grants: Map<string, Grant>
  appPermissions: Record<string, string>
  tokenLag?: { status: number; ms: number }
  /** Absent where rate limits are off. `remaining` is what each allowance starts with. */
  quota?: { limit?: number; remaining?: number; allowances: Map<string, Allowance> }
  latency?: Latency
  /** The file of the key with which GitHub signs. */
  webFlowKey?: Promise<string>
  /** As on a GitHub Enterprise Server whose admin has not enabled it. */
  lacksWebCommitSigning?: boolean
  webhooks: Webhooks
  violations: string[]
}

/** One hour of a primary rate limit. */
export interface Allowance {
  holder: string
  resource: 'core' | 'graphql'
  limit: number
  used: number
  resetsAtMs: number
  /** For the secondary limit. */
  lastMinute: { route: string; atMs: number; points: number }[]
}

export interface Latency {
  requestMs: number
  /** What a GraphQL query takes on top, for each list that it reads. */
  connectionMs: number
}

export interface Account {
  id: number
  login: string
  type: 'User' | 'Bot' | 'Organization'
  signingKeys?: { id: number; key: string; title: string; created_at: string }[]
}

/** Whom a token speaks for. */
export interface Grant {
  login: string
  /** Of a fine-grained personal token. A classic one has none. */
  permissions?: Record<string, string>
  installation?: {
    id: number
    expiresAtMs: number
    /** Until then it is refused with this status, as if it had not reached a replica. */
    lag?: { status: number; untilMs: number }
    repositories: RepositoryRecord[] | undefined
    permissions: Record<string, string>
  }
}

interface Stamped {
  id: number
  createdAt: string
  updatedAt: string
}

export interface CheckRecord {
  /** A job of GitHub Actions, which has a log, or a commit status from some other CI. */
  kind: 'job' | 'status'
  id: number
  createdAt: string
  updatedAt: string
  repository: RepositoryRecord
  sha: string
  branch: string | null
  name: string
  /** `queued`: a job that has not started. `startup_failure`: its workflow's file is invalid. */
  result: 'queued' | 'pending' | 'success' | 'failure' | 'cancelled' | 'skipped' | 'startup_failure'
  /** Absent for a status. */
  suite?: SuiteRecord
  /** A job's log, or a status's description. */
  log: string
}

/** One App's checks for one event. For GitHub Actions it is also a workflow run. */
export interface SuiteRecord extends Stamped {
  repository: RepositoryRecord
  sha: string
  branch: string | null
  app: string
  workflow: string
  workflowId: number
  runId: number
  event: string
}

export interface RepositoryRecord extends Stamped {
  owner: string
  name: string
  fullName: string
  gitDirectory: string
  defaultBranch: string
  private: boolean
  /** Whether pull requests may be drafts, which depends on the owner's plan. */
  drafts: boolean
  parent: RepositoryRecord | undefined
  description: string | null
  /** Absent where the App is not installed. Such a repository sends no webhooks. */
  installationId: number | undefined
  roles: Map<string, Role>
  issues: IssueRecord[]
  /** Commits by ref. `updateRefs` keeps them, so that a request need not start git. */
  refs: Map<string, string>
  refUpdates: RefUpdate[]
  checks: CheckRecord[]
  /** They bind only pushes over HTTP. */
  rules: BranchRules
  /** Settles when the ref updates queued so far are done. */
  lock: Promise<unknown>
}

export interface RefUpdate {
  ref: string
  before: string
  after: string
  forced: boolean
  pusher: string
}

export interface ReactionRecord {
  id: number
  user: string
  content: string
  createdAt: string
}

export interface Act {
  by: string
  at: string
}

export interface Edit extends Act {
  /** The text that it replaced. */
  from: string
}

/** A label, and who added it. */
export interface LabelRecord extends Act {
  id: number
  name: string
}

export interface IssueRecord extends Stamped {
  repository: RepositoryRecord
  number: number
  author: string
  title: string
  body: string | null
  closedAt: string | null
  labels: LabelRecord[]
  /** Of the body, and of the title. Oldest first. */
  edits?: Edit[]
  renames?: Edit[]
  /** Its coming here from another repository. */
  transfer?: Act & { id: number }
  /** Its copy in another repository, to which GitHub redirects. */
  movedTo?: IssueRecord
  comments: CommentRecord[]
  reactions: ReactionRecord[]
  /** Of the `opened` event. */
  delivery?: Delivery
  pull?: Pull
}

export interface PullRecord extends IssueRecord {
  pull: Pull
}

export interface Pull {
  id: number
  head: Branch
  base: Branch
  draft: boolean
  /** Each time that it left draft. */
  readied?: { id: number; by: string; at: string }[]
  changes: Changes
  merge?: { by: string; sha: string }
  requestedReviewers: string[]
  reviews: ReviewRecord[]
  pendingReviews: PendingReview[]
  reviewComments: ReviewCommentRecord[]
}

export interface Branch {
  repository: RepositoryRecord
  ref: string
  sha: string
}

export interface Changes {
  commits: number
  diff: string
  files: ChangedFile[]
}

export interface ChangedFile {
  sha: string
  filename: string
  previous_filename: string | undefined
  status: string
  additions: number
  deletions: number
  patch: string | undefined
}

export interface CommentRecord extends Stamped {
  issue: IssueRecord
  author: string
  body: string
  reactions: ReactionRecord[]
  edits?: Edit[]
  /** Of the latest event about this comment. */
  delivery?: Delivery
}

export interface ReviewCommentRecord extends CommentRecord {
  reviewId: number
  inReplyToId: number | undefined
  commitId: string
  path: string
  line: number
  startLine?: number
  position: number
  diffHunk: string
  /** Set on the first comment of a thread that is resolved. */
  resolvedBy?: string
}

export interface ReviewRecord {
  id: number
  author: string
  body: string
  state: 'APPROVED' | 'CHANGES_REQUESTED' | 'COMMENTED'
  commitId: string
  submittedAt: string
  edits?: Edit[]
  delivery?: Delivery
}

/** Only its author sees it, and no event tells of it. */
export interface PendingReview {
  id: number
  author: string
  body: string
  state: 'PENDING'
  commitId: string
  comments: { path: string; line: number; startLine?: number; body: string }[]
}

export function nowMs(state: State): number {
  return Date.now() + state.clockOffsetMs
}

/** GitHub's timestamps have whole seconds, so neighbouring events often share one. */
export function timestamp(state: State, aheadMs = 0): string {
  return new Date(nowMs(state) + aheadMs).toISOString().replace(/\.\d+Z$/, 'Z')
}

export function nextId(state: State): number {
  return ++state.lastId
}

export function stamp(state: State): Stamped {
  const now = timestamp(state)
  return { id: nextId(state), createdAt: now, updatedAt: now }
}

/** An account exists from the first time a story names it. */
export function account(state: State, login: string, type?: Account['type']): Account {
  const found = state.accounts.get(login.toLowerCase()) ?? {
    id: nextId(state),
    login,
    type: type ?? (login.endsWith('[bot]') || login === 'Copilot' ? 'Bot' : 'User'),
  }
  state.accounts.set(login.toLowerCase(), found)
  return found
}

export function isPull(issue: IssueRecord): issue is PullRecord {
  return issue.pull !== undefined
}
