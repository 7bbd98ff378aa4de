// Pushes a publication, and opens its pull request.
// The worker opens it, and not the outbox, so that the outbox needs to know only Sources.
import {
  describeError,
  identityOn,
  includesCommit,
  PermanentError,
  policyOf,
  pullRequestsOf,
  type Mandate,
  type PullRequest,
  type Remote,
  type RepositoryPolicy,
} from '@remit/core'
import {
  abandonPublication,
  completePublication,
  offerPublication,
  updateUpkeep,
  type Publication,
} from '@remit/store'
import { branchRef, parseBundle, type Work } from '../git/formats.ts'
import { GitError, maskRemote } from '../git/host/host-git.ts'
import { uploadObjects } from '../git/host/lfs.ts'
import type { Mirror } from '../git/host/mirror.ts'
import { withImport, type Imported } from '../git/host/scratch.ts'
import { retryTransient } from '../waiting.ts'
import { isBaseBranch } from '../workspace/remote.ts'
import { readLfsContent } from './check/links.ts'
import { followPush, pullRequestText, type PullRequestContext } from './pull-request.ts'
import { pushError } from './push-refusal.ts'

interface PushContext extends PullRequestContext {
  mandate: Pick<Mandate, 'actor'>
  repository: Pick<RepositoryPolicy, 'base'>
}

/**
 * Pushes a recorded publication and opens its pull request. Every step is safe to repeat, so after a
 * crash or an outage the Ticket's next Run finishes it without the agent.
 */
export async function finishPublication(
  context: PushContext,
  mirror: Mirror,
  publication: Publication,
): Promise<'published' | 'late' | 'behind'> {
  const { store, lease } = context
  if (!context.forge.pullRequests) {
    await store.transaction((tx) => offerPublication(tx, lease, publication))
    return 'published'
  }
  const abandon = () => store.transaction((tx) => abandonPublication(tx, lease, publication))
  const attempt = () => pushAndOpen(context, mirror, publication)
  const result = await retryTransient(attempt, context.signal).catch(async (error: unknown) => {
    if (error instanceof PermanentError) await abandon()
    throw error
  })
  if (!result) return abandon().then(() => 'behind')
  const { pushed, pullRequest } = result
  if ('pullRequest' in pushed.into && pullRequest.state === 'open') {
    await followPush(context, pullRequest, pushed)
  }
  const { ciStartSeconds } = context.policy.limits
  await store.transaction((tx) =>
    completePublication(tx, lease, pushed, pullRequest, ciStartSeconds),
  )
  return includesCommit(pullRequest, pushed.commit) ? 'published' : 'late'
}

/** Null if the branch has commits that the work lacks. */
async function pushAndOpen(
  context: PushContext,
  mirror: Mirror,
  publication: Publication,
): Promise<{ pushed: Publication; pullRequest: PullRequest } | null> {
  const { forge, ticket, mandate, policy } = context
  const { repository } = ticket
  const pullRequests = pullRequestsOf(forge)
  const { into, commit, verification } = publication
  const [remote, { defaultBranch, isPrivate }, before] = await Promise.all([
    forge.remote(repository),
    forge.repository(repository),
    'pullRequest' in into ? pullRequests.get(repository, into.pullRequest) : null,
  ])

  // The branch of a closed pull request may have been deleted on purpose, so it is not pushed to.
  const isLate = before !== null && before.state !== 'open'
  if (isLate && includesCommit(before, commit)) return { pushed: publication, pullRequest: before }
  const branch = isLate ? `${ticket.branch}-${commit.slice(0, 7)}` : publication.branch
  if (verification.result === 'failed' && before?.state === 'open' && !before.draft) {
    await returnToDraft(context, before.number)
  }
  if (branch !== ticket.branch && (await isBaseBranch(context, defaultBranch, branch))) {
    // It has become a base since the change was recorded.
    const into = { baseBranch: branch, detour: 'base' } as const
    return pushAndOpen(context, mirror, { ...publication, branch: ticket.branch, into })
  }
  await mirror.fetchCommits(remote, parseBundle(publication.bundle)?.needs ?? [])
  const pushed = await pushCommit(mirror, publication, { remote, branch, defaultBranch })
  if (pushed.kind === 'behind') return null
  if (pushed.kind === 'rejected') {
    const baseBranch = 'baseBranch' in into ? into.baseBranch : before?.baseBranch
    const isOthersBranch = !isLate && branch !== ticket.branch
    if (!isOthersBranch || !pullRequests.isBranchProtected(pushed.detail)) {
      const push = { work: publication, remote, baseBranch: baseBranch ?? defaultBranch }
      throw await pushError(pullRequests, mirror, { ...push, detail: pushed.detail })
    }
    const detour = { baseBranch: branch, detour: 'protected' } as const
    return pushAndOpen(context, mirror, { ...publication, branch: ticket.branch, into: detour })
  }

  const pullRequest =
    'pullRequest' in into
      ? await pullRequests.get(repository, into.pullRequest)
      : await pullRequests.open(repository, {
          headBranch: branch,
          baseBranch: into.baseBranch,
          ...(await pullRequestText(context, publication, { isPrivate })),
          labels: policyOf(policy, repository)?.labels,
          requester: identityOn(policy, mandate.actor, forge.name),
        })
  return { pushed: { ...publication, branch }, pullRequest }
}

/** A permanent error means that the Forge has no drafts here. The reply still says that the change fails. */
async function returnToDraft({ store, forge, ticket }: PushContext, number: number) {
  await updateUpkeep(store, ticket.id, { markedReady: false })
  const pullRequests = pullRequestsOf(forge)
  await pullRequests.markDraft(ticket.repository, number).catch((error: unknown) => {
    if (!(error instanceof PermanentError)) throw error
  })
}

type PushResult =
  /** The branch contains the commit, from this call or an earlier one. */
  | { kind: 'pushed' }
  /** The branch has commits that the work lacks. The mirror now has them. */
  | { kind: 'behind' }
  | { kind: 'rejected'; detail: string }

/** Never forces. Throws when the remote neither accepted nor rejected the push, and may then be called again. */
export async function pushCommit(
  mirror: Mirror,
  work: Work,
  { remote, branch, defaultBranch }: { remote: Remote; branch: string; defaultBranch: string },
): Promise<PushResult> {
  if (branch === defaultBranch) {
    return { kind: 'rejected', detail: `Remit never pushes to the default branch, ${branch}.` }
  }
  return pushRef(mirror, work, remote, branchRef(branch))
}

/** The same for any ref. */
export function pushRef(mirror: Mirror, work: Work, remote: Remote, ref: string) {
  return withImport(mirror, work, async (imported): Promise<PushResult> => {
    try {
      // First, so that no pushed pointer is ever without its content.
      await uploadObjects(remote, await readLfsContent(imported))
    } catch (error) {
      if (error instanceof PermanentError) return { kind: 'rejected', detail: describeError(error) }
      throw error
    }
    const { declined, stdout, stderr } = await imported.git(
      ['push', '--porcelain', '--', remote.url, `${work.commit}:${ref}`],
      { remote, mayDecline: true },
    )
    if (!declined) return { kind: 'pushed' }

    const rejection = /^!\t.*\t(\[(?:remote )?rejected\].*)$/m.exec(stdout.toString())?.[1]
    if (!rejection) throw new GitError(`git push failed: ${stderr}`)

    // The remote also rejects a push that lost a race, so the branch's tip decides.
    const tip = (await mirror.fetch(remote, [ref])).get(ref)
    if (tip && (await contains(imported, tip, work.commit))) return { kind: 'pushed' }
    if (tip && !(await contains(imported, work.commit, tip))) return { kind: 'behind' }
    if (rejection.startsWith('[rejected]') || /cannot lock ref .* but expected/.test(stderr)) {
      throw new GitError(`${ref} moved during the push.`)
    }
    const reasons = stderr.split('\n').filter((line) => line.startsWith('remote: '))
    const lines = [maskRemote(rejection, remote), ...reasons]
    return { kind: 'rejected', detail: lines.map((line) => line.trimEnd()).join('\n') }
  })
}

async function contains({ git }: Imported, descendant: string, ancestor: string) {
  const args = ['merge-base', '--is-ancestor', ancestor, descendant]
  return !(await git(args, { mayDecline: true })).declined
}
