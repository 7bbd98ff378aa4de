// Where a Run's work starts and goes, and what the remote has right now.
import {
  forgeOf,
  PermanentError,
  pullRequestsOf,
  type Base,
  type Forge,
  type NewPullRequestReason,
  type PullRequest,
  type Repository,
  type RepositoryPolicy,
} from '@remit/core'
import {
  findTicket,
  isBaseOfMandate,
  recordTrial,
  type Lease,
  type Store,
  type Ticket,
} from '@remit/store'
import { branchRef } from '../git/formats.ts'
import { GitError, NO_SUCH_COMMIT } from '../git/host/host-git.ts'
import type { Mirror } from '../git/host/mirror.ts'
import type { Tracking } from '../git/sandboxed/worktree.ts'
import { retryTransient } from '../waiting.ts'
import type { RunDirs } from './run-dirs.ts'
import type { Spares } from './spares.ts'

export interface RemoteContext {
  store: Store
  forge: Forge
  ticket: Ticket
  mandate: { base: Base | null }
  repository: Pick<RepositoryPolicy, 'base'>
  lease: Lease
  signal: AbortSignal
}

/** The remote as it is now. The mirror has every commit named here. */
export interface RemoteState extends Repository {
  destination: Destination
  start: string
  /** The pull request on which the work was asked for, if it was on one. */
  askedOn: PullRequest | null
  /** Only our own repository's branches: a fork's commits have not been accepted by anyone. */
  tips: Tracking
}

/** Where a Ticket's work starts from, and where its commits go. */
interface Destination {
  startRef: string
  branch: string
  baseBranch: string
  /** The pull request that `branch` has. Null: one is to be opened. */
  pullRequest: number | null
  /** Why the commits cannot go to the pull request on which they were asked for. */
  detour?: NewPullRequestReason
}

/** `prefetch` gives what was asked before it was known which branches are needed. */
export function readRemoteState(
  context: RemoteContext,
  mirror: Mirror,
  prefetch: () => Promise<PrefetchedRemote | null> | undefined,
) {
  const { store, forge, ticket, mandate, lease, signal } = context
  const name = ticket.repository
  return retryTransient(async (): Promise<RemoteState> => {
    const { pullRequest: published, trial } = (await findTicket(store, ticket.id)) ?? ticket
    const asked = ticket.origin.pullRequest
    const getPull = (number: number) => pullRequestsOf(forge).get(name, number)
    const prefetching = prefetch()
    const [prefetched, repository, askedOn, other] = await Promise.all([
      prefetching,
      Promise.resolve(prefetching).then((seen) => seen?.repository ?? forge.repository(name)),
      asked === null ? null : getPull(asked),
      published && published.number !== asked ? getPull(published.number) : null,
    ])
    const { defaultBranch } = repository
    const { base } = mandate
    const isBase = (branch: string) => isBaseBranch(context, defaultBranch, branch)
    const pull = other ?? (base?.chosenBy === 'requester' && !published ? null : askedOn)
    const own = { branch: ticket.branch, base: base?.branch ?? defaultBranch, defaultBranch }
    const destination = await destinationOf(
      { ...own, hasPublished: Boolean(published) },
      pull,
      isBase,
    )

    const branches = new Set([destination.baseBranch, destination.branch])
    // What these branches hold is not checked, so the default branch must not count for another base.
    if (pull && (pull.state !== 'open' ? published : !base)) branches.add(defaultBranch)
    const refs = new Set([destination.startRef, ...branches.values().map(branchRef)])
    // A pull request's branch moves often, and a head that lagged would look like a force-push.
    const ask = () => ((askedOn ?? other) ? null : knownHeads(forge, mirror, name, [...branches]))
    const known = prefetched?.branches.isSupersetOf(branches) ? prefetched.commits : await ask()
    const commits =
      known && startOf(destination, known)
        ? known
        : await mirror.fetch(await forge.remote(name), [...refs], signal)
    const start = trial?.commit ?? startOf(destination, commits)
    if (!start) {
      throw new PermanentError(
        `${name} has no ${destination.startRef} to start from. Restore it and retry, or end this Ticket and ask again with another base.`,
      )
    }
    if (trial?.commit) await mirror.fetchCommits(await forge.remote(name), [start], signal)
    else if (trial) await store.transaction((tx) => recordTrial(tx, lease, { commit: start }))
    const tips = [...branches].flatMap((branch) => {
      const commit = commits.get(branchRef(branch))
      return commit ? [[branch, commit] as const] : []
    })
    return { ...repository, destination, start, askedOn, tips: Object.fromEntries(tips) }
  }, signal)
}

/** A pull request's own ref can lag behind its branch. */
function startOf({ pullRequest, branch, startRef }: Destination, commits: Map<string, string>) {
  return (
    (pullRequest === null ? undefined : commits.get(branchRef(branch))) ?? commits.get(startRef)
  )
}

/** The default branch, the Policy's base, and each branch that a requester has named as a base. */
export async function isBaseBranch(
  { store, ticket, repository }: Pick<RemoteContext, 'store' | 'ticket' | 'repository'>,
  defaultBranch: string,
  branch: string,
): Promise<boolean> {
  if (branch === defaultBranch || branch === repository.base) return true
  // Other work may build on a Ticket's own branch.
  return branch !== ticket.branch && isBaseOfMandate(store, ticket.repository, branch)
}

/** `pullRequest` is the one that the Ticket last published to, or else the one it was asked on. */
async function destinationOf(
  ticket: { branch: string; base: string; defaultBranch: string; hasPublished: boolean },
  pullRequest: PullRequest | null,
  isBase: (branch: string) => Promise<boolean>,
): Promise<Destination> {
  const into = (baseBranch: string) => ({
    startRef: branchRef(baseBranch),
    branch: ticket.branch,
    baseBranch,
    pullRequest: null,
  })
  if (!pullRequest) return into(ticket.base)

  const { number, headRef, headBranch, baseBranch } = pullRequest
  if (pullRequest.state !== 'open' && !ticket.hasPublished) {
    // More work on a closed backport belongs where that went.
    const staysThere = baseBranch !== ticket.defaultBranch && (await isBase(baseBranch))
    return into(staysThere ? baseBranch : ticket.base)
  }
  if (headBranch === null) return { ...into(baseBranch), startRef: headRef, detour: 'fork' }
  if (await isBase(headBranch)) {
    const detour = headBranch === ticket.defaultBranch ? 'default-branch' : 'base'
    return { ...into(headBranch), detour }
  }
  return { startRef: headRef, branch: headBranch, baseBranch, pullRequest: number }
}

/** The remote as the Forge described it a moment ago. */
export interface PrefetchedRemote {
  repository: Repository
  branches: Set<string>
  commits: KnownHeads | null
}

/**
 * Asks the Forge for the branches that a Run most likely needs, while its authority is being
 * checked. Null if there is no spare to name the usual base.
 */
export async function prefetchRemote(
  { forges, runDirs, spares }: { forges: readonly Forge[]; runDirs: RunDirs; spares: Spares },
  { repository: name, origin, branch, inboxRead }: Ticket,
): Promise<PrefetchedRemote | null> {
  const base = spares.branchOf(name)
  const forge = forgeOf(forges, name)
  if (!base || origin.pullRequest !== null) return null
  // An agent that has read nothing has published nothing.
  const asked = inboxRead === 0 ? [base] : [base, branch]
  const [repository, commits] = await Promise.all([
    forge.repository(name),
    runDirs.mirrorOf(name).then((mirror) => knownHeads(forge, mirror, name, asked)),
  ])
  return { repository, branches: new Set([base, branch]), commits }
}

/**
 * Reads the remote again, and asks for the same branches as last time while it does. With `mayLag`,
 * it takes the Forge's word that nothing has moved. That saves a fetch, but can miss a recent push.
 */
export function rereadRemoteState(
  context: RemoteContext,
  mirror: Mirror,
  { destination, tips }: RemoteState,
  { mayLag = false } = {},
) {
  const { forge, ticket, signal } = context
  const name = ticket.repository
  const branches = new Set([destination.baseBranch, destination.branch, ...Object.keys(tips)])

  async function readHeads() {
    const heads = mayLag ? await knownHeads(forge, mirror, name, [...branches]) : null
    const isSame = (branch: string) => heads?.get(branchRef(branch)) === tips[branch]
    if (heads && branches.values().every(isSame) && startOf(destination, heads)) return heads
    const refs = new Set([destination.startRef, ...branches.values().map(branchRef)])
    return mirror.fetch(await forge.remote(name), [...refs], signal)
  }

  return readRemoteState(context, mirror, async () => {
    const [repository, commits] = await Promise.all([forge.repository(name), readHeads()])
    return { repository, branches, commits }
  })
}

/** Commits by ref, for those of the branches that exist. The mirror has them all. */
type KnownHeads = Map<string, string>

/** Asks the Forge, which is far quicker than git's fetch. Null if there is something to fetch. */
async function knownHeads(
  forge: Forge,
  mirror: Mirror,
  repository: string,
  branches: string[],
): Promise<KnownHeads | null> {
  if (!forge.branchHead || mirror.isEmpty()) return null
  const heads = await Promise.all(
    branches.map(async (each) => [each, await forge.branchHead?.(repository, each)] as const),
  )
  const commits = new Map(heads.flatMap(([each, head]) => (head ? [[branchRef(each), head]] : [])))
  return commits.values().every((commit) => mirror.hasFetched(commit)) ? commits : null
}

/** Fetches the commits that saved work builds on. False if the remote has discarded one. */
export function fetchSaved(
  { forge, ticket, signal }: Pick<RemoteContext, 'forge' | 'ticket' | 'signal'>,
  mirror: Mirror,
  needs: string[],
) {
  return retryTransient(async () => {
    try {
      await mirror.fetchCommits(await forge.remote(ticket.repository), needs, signal)
      return true
    } catch (error) {
      if (error instanceof GitError && NO_SUCH_COMMIT.test(error.message)) return false
      throw error
    }
  }, signal)
}
