import type { Place } from '../triggers/trigger.ts'

/** How one git process reaches a repository. `env` holds a credential; `url` never does. */
export interface Remote {
  url: string
  env: Record<string, string>
}

/** The header that git would send. */
export function credentialOf({ env }: Remote): Record<string, string> {
  const header = Object.values(env).find((value) => value.startsWith('Authorization: '))
  return header ? { authorization: header.slice('Authorization: '.length) } : {}
}

export interface Repository {
  defaultBranch: string
  /** Whom Remit's commits are by. */
  committer: { name: string; email: string }
  /** The address that people clone it from, if it has one. It holds no credential. */
  url?: string
}

export interface PullRequest {
  number: number
  url: string
  state: 'open' | 'merged' | 'closed'
  draft: boolean
  baseBranch: string
  /** Null when the head is in a fork, whose branch names mean nothing in our repository. */
  headBranch: string | null
  /** The ref in our repository that holds its head, fork or not. */
  headRef: string
  headCommit: string
  /** Its conversation. */
  place: Place
}

/** Whether a commit that was pushed to its branch counts, or came after its end. */
export const hasArrived = ({ state, headCommit }: PullRequest, commit: string) =>
  state === 'open' || headCommit === commit

/** One of the things that CI reports on a commit. */
export interface Check {
  name: string
  /** `void`: it ended with no verdict on the code, as when it was cancelled. */
  result: 'pending' | 'passed' | 'failed' | 'void'
  /** Fetches its summary and its log, with hidden text removed. */
  report(): Promise<string>
}

export interface PullRequestDraft {
  headBranch: string
  baseBranch: string
  /** The agent wrote these two: the Forge keeps them from pinging people or closing issues. */
  title: string
  summary: string
  /** Remit's own Markdown, to follow the summary. */
  footer: string
  /** Where the work was asked for. The Forge links to it when that is an issue of its own. */
  origin: Place
  /** Who asked, by their name on the Forge. They are asked to review, if they can be. */
  requester?: string
}

/**
 * Where code lives. Repositories go by their Policy names. A method throws `PermanentError`
 * when no later attempt can succeed.
 */
export interface Forge {
  holds(name: string): boolean
  /**
   * How checked commits reach people. `bundle`: nothing is pushed and there are no pull requests,
   * as whoever asked fetches the publication from Remit.
   */
  delivery: 'pull-request' | 'bundle'
  /** Given when a worker is to keep nothing of a repository between Runs. Called after each. */
  release?(name: string): Promise<void>
  repository(name: string): Promise<Repository>
  /** The credential lasts for at least some minutes: ask for it just before each use. */
  remote(name: string): Promise<Remote>
  /**
   * How to read the repository that a git URL in `from` names, as a submodule or a dependency does.
   * Null unless it is on this Forge, and is public or among `served`, the Policy's repositories.
   * The credential may allow more than reading, and lasts as that of `remote` does.
   */
  linkedRemote?(
    from: string,
    url: string,
    served: string[],
  ): Promise<{ name: string; remote: Remote } | null>
  /** Where a branch is right now, or null if there is none. Given if it is quicker than a fetch. */
  branchHead?(name: string, branch: string): Promise<string | null>
  pullRequest(name: string, number: number): Promise<PullRequest>
  /** Opens a draft, or returns the pull request that is already open for this branch. */
  openPullRequest(name: string, draft: PullRequestDraft): Promise<PullRequest>
  /** A commit message that pings nobody, and closes no issue but `origin`. */
  tameMessage(message: string, origin: Place | null): string
  /** Takes a pull request out of draft. */
  markReady(name: string, number: number): Promise<void>
  /** Throws `PermanentError` where there are no drafts. */
  markDraft(name: string, number: number): Promise<void>
  checks(name: string, commit: string): Promise<Check[]>
}

export function forgeOf(forges: readonly Forge[], repository: string): Forge {
  const forge = forges.find((each) => each.holds(repository))
  if (!forge) throw new Error(`No Forge holds ${repository}.`)
  return forge
}
