import { posix } from 'node:path'
import { PermanentError } from '../errors.ts'
import type { Place } from '../trigger.ts'
import type { GitIdentity, HouseRules } from './house-rules.ts'
import type { Tracker } from './tracker.ts'

/** How one git process reaches a repository. `env` holds a credential; `url` never does. */
export interface Remote {
  url: string
  env: Record<string, string>
}

/** The Authorization header that git would send. */
export function authHeaderOf({ env }: Remote): Record<string, string> {
  const header = Object.values(env).find((value) => value.startsWith('Authorization: '))
  return header ? { authorization: header.slice('Authorization: '.length) } : {}
}

export interface Repository {
  defaultBranch: string
  /** The author of Remit's commits. */
  committer: GitIdentity
  /** The address that people clone it from, if it has one. It holds no credential. */
  url?: string
  /** Set if only the team can read it. */
  isPrivate?: true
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
  /** Where its base was when it last changed. */
  baseCommit: string
  /** The commit that its merge put at the head of its base. Null unless it is merged. */
  mergeCommit: string | null
  /** Where its comments go. */
  place: Place
}

/** Whether a commit pushed to its branch is part of it. False if the push came after it closed. */
export const includesCommit = ({ state, headCommit }: PullRequest, commit: string) =>
  state === 'open' || headCommit === commit

/** One CI check on a commit. */
export interface Check {
  name: string
  /** `void`: it ended with no result, as when it was cancelled. */
  result: 'pending' | 'passed' | 'failed' | 'void'
  /** Fetches its summary and its log, with hidden text removed. */
  report(): Promise<string>
}

/** What a change does about the reviews of its pull request. */
export interface ReviewResponse {
  /** The ids of the inline comments that the agent was shown, and of those that it has fixed. */
  shown: string[]
  fixed: string[]
  /** The agent has read what people wrote up to this time. */
  readUntil: string
}

/** What Remit says in a pull request. */
export interface PullRequestText {
  /** The agent wrote these two: the Forge keeps them from pinging people or closing issues. */
  title: string
  summary: string
  /** Remit's own Markdown, to follow the summary. */
  footer: string
  /** Where the work was asked for. The Forge links to it when that is an issue of its own. */
  origin: Place
  /** It does only a part of what was asked there, and so must not close that issue. */
  isPart?: boolean
}

export interface PullRequestDraft extends PullRequestText {
  headBranch: string
  baseBranch: string
  /** Who asked, by their name on the Forge. They are asked to review, if they can be. */
  requester?: string
  labels?: string[]
}

export type PushRefusal =
  /** The same push may pass if it is tried again. */
  | { kind: 'transient' }
  /** The credential may not change CI's workflows, and no branch has this version of one. */
  | { kind: 'workflow'; path: string; fix: string }

/** Opens and maintains pull requests, and reads CI. */
export interface PullRequests {
  get(repository: string, number: number): Promise<PullRequest>
  /** The numbers by which a text refers to this repository's pull requests, or perhaps its issues. */
  numbersIn(text: string, repository: string): number[]
  /** Opens a draft, or returns the pull request that is already open for this branch. */
  open(repository: string, draft: PullRequestDraft): Promise<PullRequest>
  /**
   * Replaces what Remit wrote of the title and description, and leaves what people wrote.
   * `earlier` is what Remit last said. `keptTitle`: a person's title stays in place of a new one.
   */
  update(
    repository: string,
    number: number,
    text: PullRequestText,
    earlier: PullRequestText,
  ): Promise<{ changed: boolean; keptTitle: boolean }>
  resolveThreads(repository: string, number: number, response: ReviewResponse): Promise<void>
  /**
   * Asks each person who requested changes before `readUntil` to look again, unless that review is
   * among `answered`. Returns the ids of their reviews.
   */
  requestReviewsAgain(
    repository: string,
    number: number,
    options: { readUntil: string; answered: string[] },
  ): Promise<string[]>
  /** Takes a pull request out of draft. */
  markReady(repository: string, number: number): Promise<void>
  /** Throws `PermanentError` if the repository does not support drafts. */
  markDraft(repository: string, number: number): Promise<void>
  /** Those that count now: none that a later one replaced, and a pending one for what is queued. */
  checks(repository: string, commit: string): Promise<Check[]>
  /** For a pull request with no checks. True: its CI has not started. False: none is to be expected. */
  hasCi(repository: string, pullRequest: PullRequest): Promise<boolean>
  /** Rewrites a commit message so that it notifies nobody, and closes no issue but `origin`. */
  sanitizeCommitMessage(message: string, origin: Place | null): string
  /** Whether git's output for a rejected push says that the branch is protected. */
  isBranchProtected(pushOutput: string): boolean
  /** What else that output says. Null if only a person can tell what to do. */
  readRefusal(pushOutput: string): PushRefusal | null
}

/**
 * Where code lives. Methods take a repository's whole name, as the Policy has it. They throw
 * `PermanentError` when no later attempt can succeed.
 */
export interface Forge {
  /** Its integration's name. Its repositories' names begin with this and a colon. */
  name: string
  /** Its repositories' names have no such prefix. Only one Forge may set this. */
  isDefault?: true
  /** Without it nothing is pushed. `remit ask` fetches the commits of an upload from Remit. */
  pullRequests?: PullRequests
  /** Without it, commits are unsigned and credit nobody, and no template is looked for. */
  houseRules?: HouseRules
  /** Without it, an agent reads only its own Thread and pull request. */
  tracker?: Tracker
  repository(name: string): Promise<Repository>
  /** The line that the repository has about itself, if any. It may come from a cache. */
  description?(name: string): Promise<string | null>
  /** The credential may expire after a few minutes, so ask for it just before each use. */
  remote(name: string): Promise<Remote>
  /**
   * How to read the repository that a git URL in `from` names, as a submodule or a dependency does.
   * Null unless it is on this Forge, and is public or among `served`, the Policy's repositories.
   * The credential may allow more than reading, and expires as that of `remote` does.
   */
  linkedRemote?(
    from: string,
    url: string,
    served: string[],
  ): Promise<{ name: string; remote: Remote; isPrivate: boolean } | null>
  /** Where a branch is right now, or null if there is none. Given if it is quicker than a fetch. */
  branchHead?(name: string, branch: string): Promise<string | null>
  /** Given when a worker is to keep nothing of a repository between Runs. Called after each. */
  release?(name: string): Promise<void>
}

/** Whether the repository is on this Forge: `local:shop` is on `local`, `acme/shop` on the default. */
export const isOnForge = (forge: Pick<Forge, 'name' | 'isDefault'>, repository: string) =>
  forge.isDefault ? !repository.includes(':') : repository.startsWith(`${forge.name}:`)

export function forgeOf(forges: readonly Forge[], repository: string): Forge {
  const [forge, other] = forges.filter((each) => isOnForge(each, repository))
  if (!forge) throw new Error(`No Forge holds ${repository}.`)
  if (other) throw new Error(`Both ${forge.name} and ${other.name} claim ${repository}.`)
  return forge
}

/** For a caller that has a pull request's number, and so knows that the Forge has pull requests. */
export function pullRequestsOf({ name, pullRequests }: Forge): PullRequests {
  if (!pullRequests) throw new PermanentError(`A ${name} repository has no pull requests.`)
  return pullRequests
}

const PROTOCOLS = ['https:', 'http:', 'ssh:', 'git:']

/**
 * A repository's address as git or a package manager spells it, if it is on a network. A relative
 * one is read against `own`, the address of the repository that names it.
 */
export function parseGitUrl(text: string, own?: URL): URL | null {
  // Git takes the repository's own URL for a folder.
  if (/^\.\.?\//.test(text))
    return own ? URL.parse(posix.join(own.pathname, text), own.origin) : null
  const url = URL.parse(
    text
      .replace(/^git\+/, '')
      .replace(/^github:/, 'https://github.com/')
      // `git@host:path`, which npm also accepts after `ssh://`.
      .replace(/^(?:ssh:\/\/(?![^/]*:\d+\/[^/]+\/.))?([^/:]+):(?!\/\/)/, 'ssh://$1/'),
  )
  return url && PROTOCOLS.includes(url.protocol) ? url : null
}
