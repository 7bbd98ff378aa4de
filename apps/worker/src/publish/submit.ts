// Turns the agent's worktree into commits, and decides whether and where they may be published.
import {
  code,
  protectedPaths,
  type Policy,
  type RepositoryPolicy,
  type Scope,
  type Verification,
} from '@remit/core'
import type { Publication, Store, Ticket } from '@remit/store'
import { renderPrompt } from '../agent/agent.ts'
import { WorktreeError } from '../git/sandboxed/script.ts'
import { lacksCommit } from '../workspace/checkout.ts'
import type { RemoteState } from '../workspace/remote.ts'
import { isPublic, type Workspace } from '../workspace/workspace.ts'
import { checkCommits } from './check/check.ts'
import { describeRefusal, type Refusal } from './check/refusal.ts'
import { commitWork, type CommitContext, type Committed } from './commits/commit.ts'
import { privateTexts, quotationFinder, quotedInCommits } from './privacy.ts'

export interface Submission {
  /** The commit's subject, and what the requester is told. */
  title: string
  summary: string
  /** The whole change, as its pull request describes it. */
  whole: { title: string; description: string }
  /** The ids of the inline comments that it fixes. */
  fixed: string[]
}

interface Authority {
  policy: Policy
  repository: RepositoryPolicy
}

interface SubmitContext extends CommitContext {
  store: Store
  ticket: Ticket
  scope: Scope
  signal: AbortSignal
  /** Returns the current Policy. Throws if it no longer allows the Mandate. */
  authorise(): Promise<Authority>
  /** Called once the worktree has its final commits. */
  onCommitted?: () => void
}

type CheckedSubmission =
  | { kind: 'empty' }
  /** The agent must do something first, such as a merge. */
  | { kind: 'needs-agent'; task: string }
  | { kind: 'refused'; refusal: Refusal }
  | ({ kind: 'passed'; authority: Authority } & Committed)

/** Commits what is uncommitted, and checks all unpublished commits outside the sandbox. */
export async function checkSubmission(
  context: SubmitContext,
  workspace: Workspace,
  { title, summary, whole }: Submission,
): Promise<CheckedSubmission> {
  const { store, ticket, scope, signal } = context
  const { forge, secrets } = workspace.build
  const { mirror } = workspace.runDir
  const { hidden } = workspace
  const task = await workspace.refresh({ mayLag: true })
  if (task) return { kind: 'needs-agent', task }
  const published = Object.values(workspace.remoteState.tips)

  const originals = await privateTexts(store, ticket.id)
  const inTexts = quotationFinder(originals)(
    [title, summary, whole.title, whole.description].join('\n'),
  )
  if (inTexts) return askToReword('the title or summary', inTexts)

  // A linked Ticket's issue is in another repository, so its number means something else here.
  // One part of a request must not close the issue, which would end the other parts.
  const ownIssue = ticket.linkedTo === null && ticket.part === null ? ticket.origin : null
  const sanitize = (message: string) =>
    forge.pullRequests?.sanitizeCommitMessage(message, ownIssue) ?? message
  let committed
  try {
    const words = { subject: title, summary, whole, sanitize }
    committed = await commitWork(context, { ...workspace.build, signal }, workspace, words)
  } catch (error) {
    if (error instanceof WorktreeError) return { kind: 'needs-agent', task: error.message }
    throw error
  }
  if (!committed) return { kind: 'empty' }
  const { work } = committed
  context.onCommitted?.()

  const authority = await context.authorise()
  const violations = await checkCommits(mirror, work, {
    published,
    scope: currentScope(scope, authority),
    hidden,
    secrets,
    unquotable: isPublic(workspace) ? originals : [],
    sanitize,
    links: {
      takesLfs: forge.pullRequests !== undefined,
      lacksCommit: (path, commit) =>
        lacksCommit({ ...workspace.build, signal }, mirror, path, commit),
    },
  })
  if (violations.length > 0) {
    const options = { published, hidden, language: ticket.language }
    return { kind: 'refused', refusal: await describeRefusal(mirror, work, violations, options) }
  }

  const inCommits = await quotedInCommits(originals, mirror, work, published)
  if (inCommits) return askToReword("a commit's message", inCommits)
  return { kind: 'passed', authority, ...committed }
}

const askToReword = (where: string, passage: string): CheckedSubmission => ({
  kind: 'needs-agent',
  task: renderPrompt('quoted', { where, passage: code(passage) }),
})

/** The Mandate's scope, narrowed by the current Policy. */
export const currentScope = (scope: Scope, { policy, repository }: Authority): Scope => ({
  ...scope,
  protect: [...scope.protect, ...protectedPaths(policy, repository)],
  // In a Mandate from 0.1.0, an approval may have raised these for any change at all.
  maxFiles: Math.min(scope.maxFiles, policy.limits.files),
  maxLines: Math.min(scope.maxLines, policy.limits.lines),
})

/** A failing change is never pushed to somebody else's branch. It becomes a draft against that branch. */
export function pushTarget(
  ownBranch: string,
  { branch, baseBranch, pullRequest, detour }: RemoteState['destination'],
  { result }: Verification,
): Pick<Publication, 'branch' | 'into'> {
  if (result === 'failed' && branch !== ownBranch) {
    return { branch: ownBranch, into: { baseBranch: branch, detour: 'unverified' } }
  }
  return { branch, into: pullRequest === null ? { baseBranch, detour } : { pullRequest } }
}
