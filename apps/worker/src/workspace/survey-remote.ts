import { PermanentError, type PullRequest, type Repository } from '@remit/core'
import { findTicket, noteTrial } from '@remit/core/store'
import type { Mirror } from '../mirror/mirror.ts'
import { branchRef } from '../mirror/names.ts'
import { patiently } from '../runs/patiently.ts'
import type { Run } from '../runs/run.ts'
import type { Tracking } from '../worktree/worktree.ts'
import { destinationOf, type Destination } from './destination.ts'
import type { Glance } from './glance-at-remote.ts'
import { knownHeads } from './known-heads.ts'

/** The remote as it is now. The mirror has every commit named here. */
export interface Survey extends Repository {
  destination: Destination
  start: string
  /** The pull request on which the work was asked for, if it was on one. */
  askedOn: PullRequest | null
  /** Only our own repository's branches: a fork's commits have not been accepted by anyone. */
  tips: Tracking
}

export function surveyRemote(
  { store, forge, ticket, lease, signal }: Run,
  mirror: Mirror,
  glancing?: Promise<Glance | null>,
) {
  const name = ticket.repository
  return patiently(async (): Promise<Survey> => {
    const { pullRequest: published, trial } = (await findTicket(store, ticket.id)) ?? ticket
    const asked = ticket.origin.pullRequest
    const [glance, repository, askedOn, other] = await Promise.all([
      glancing,
      Promise.resolve(glancing).then((seen) => seen?.repository ?? forge.repository(name)),
      asked === null ? null : forge.pullRequest(name, asked),
      published && published.number !== asked ? forge.pullRequest(name, published.number) : null,
    ])
    const { defaultBranch } = repository
    const own = { branch: ticket.branch, hasPublished: Boolean(published) }
    const destination = destinationOf(own, defaultBranch, other ?? askedOn)

    const branches = new Set([defaultBranch, destination.baseBranch, destination.branch])
    const refs = new Set([destination.startRef, ...branches.values().map(branchRef)])
    // A pull request's branch moves often, and a head that lagged would look like a force-push.
    const ask = () => ((askedOn ?? other) ? null : knownHeads(forge, mirror, name, [...branches]))
    const known = glance?.branches.isSupersetOf(branches) ? glance.commits : await ask()
    const commits =
      known && startOf(destination, known)
        ? known
        : await mirror.fetch(await forge.remote(name), [...refs], signal)
    const start = trial?.commit ?? startOf(destination, commits)
    if (!start) throw new PermanentError(`${name} has no ${destination.startRef} to start from.`)
    if (trial?.commit) await mirror.fetchCommits(await forge.remote(name), [start], signal)
    else if (trial) await store.transaction((tx) => noteTrial(tx, lease, { commit: start }))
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
