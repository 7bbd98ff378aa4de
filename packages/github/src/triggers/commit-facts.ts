import type { Fact, Place, Trigger } from '@remit/core'
import { z } from 'zod'
import { checkRun, commitId, commitStatus, type Check } from '../api/checks.ts'
import * as objects from '../api/objects.ts'
import { SOURCE_NAME } from './place.ts'
import { senderOf } from './sender.ts'

const commitAddress = z.object({ repository: z.string(), commit: z.string() })

/** Null for the Place of an issue or pull request. */
export const commitAddressOf = (place: Place) => commitAddress.safeParse(place.address).data ?? null

/** A commit is a Conversation of its own, so that all its checks are judged together. */
function placeOf(repository: objects.Repository, commit: string, url: string | null): Place {
  const key = `${SOURCE_NAME}:${repository.id}@${commit}`
  const address = { repository: repository.full_name.toLowerCase(), commit }
  return { source: SOURCE_NAME, conversation: key, thread: key, pullRequest: null, url, address }
}

/** Null while the check is under way. `branch` is the one that it ran for, if that is known. */
export function ciFact(
  repository: objects.Repository,
  { commit, branch }: { commit: string; branch: string | null },
  { kind, id, name, result, url, finishedAt }: Check,
): Trigger<Fact> | null {
  if (result === 'pending' || !finishedAt) return null
  return {
    // With the time, because an App may run a check again under the same id.
    id: `${SOURCE_NAME}:${kind}:${id}:${finishedAt}`,
    place: placeOf(repository, commit, url),
    sender: { id: 'ci', name: 'CI', bot: true },
    occurredAt: finishedAt,
    body: { kind: 'fact', type: 'ci-finished', commit, branch, check: name, result },
  }
}

export function pushFact(
  repository: objects.Repository,
  { commit, branch }: { commit: string; branch: string },
  pusher?: objects.User | null,
): Trigger<Fact> {
  const place = placeOf(repository, commit, null)
  return {
    id: `${place.thread}:pushed:${branch}`,
    place,
    sender: senderOf(pusher),
    // GitHub gives the time of a commit, but not of its push.
    occurredAt: new Date().toISOString(),
    body: { kind: 'fact', type: 'branch-pushed', commit, branch },
  }
}

const event = z.object({ repository: objects.repository, sender: objects.user.nullish() })

const subjectOfRun = z.object({
  check_run: z.object({
    head_sha: commitId,
    check_suite: z.object({ head_branch: z.string().nullish() }).nullish(),
  }),
})

const onStatus = event.extend({
  sha: commitId,
  branches: z.array(
    z.object({ name: z.string(), commit: z.object({ sha: z.string().nullish() }) }),
  ),
})

const onPush = event.extend({ ref: z.string(), after: commitId, deleted: z.boolean() })

/** The fact in a `check_run`, `status` or `push` event. Null for any other. */
export function commitFact(name: string, action: string | undefined, json: unknown) {
  if (name === 'check_run' && action === 'completed') {
    const { repository, check_run: check } = event.extend({ check_run: checkRun }).parse(json)
    const { head_sha: commit, check_suite } = subjectOfRun.parse(json).check_run
    return ciFact(repository, { commit, branch: check_suite?.head_branch ?? null }, check)
  }
  if (name === 'status') {
    const { repository, sha: commit, branches } = onStatus.parse(json)
    const branch = branches.find((each) => each.commit.sha === commit)?.name ?? null
    return ciFact(repository, { commit, branch }, commitStatus.parse(json))
  }
  if (name !== 'push') return null
  const { repository, ref, after: commit, deleted, sender } = onPush.parse(json)
  const branch = /^refs\/heads\/(.+)/.exec(ref)?.[1]
  return branch && !deleted ? pushFact(repository, { commit, branch }, sender) : null
}
