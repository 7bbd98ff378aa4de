import type { Detour, PullRequest } from '@remit/core'

/** Where a Ticket's work starts from, and where its commits go. */
export interface Destination {
  startRef: string
  branch: string
  baseBranch: string
  /** The pull request that `branch` has. Null: one is to be opened. */
  pullRequest: number | null
  /** Why the commits cannot go to the pull request on which they were asked for. */
  detour?: Detour
}

/** `pullRequest` is the one that the Ticket last published to, or else the one it was asked on. */
export function destinationOf(
  ticket: { branch: string; hasPublished: boolean },
  defaultBranch: string,
  pullRequest: PullRequest | null,
): Destination {
  const ownPullRequest = (startRef: string, baseBranch: string) => ({
    startRef,
    branch: ticket.branch,
    baseBranch,
    pullRequest: null,
  })
  const fromDefault = ownPullRequest(`refs/heads/${defaultBranch}`, defaultBranch)
  if (!pullRequest || (pullRequest.state !== 'open' && !ticket.hasPublished)) return fromDefault

  const { number, headRef, headBranch, baseBranch } = pullRequest
  if (headBranch === null) return { ...ownPullRequest(headRef, baseBranch), detour: 'fork' }
  if (headBranch === defaultBranch) return { ...fromDefault, detour: 'default-branch' }
  return { startRef: headRef, branch: headBranch, baseBranch, pullRequest: number }
}
