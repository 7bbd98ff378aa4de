import type { Policy, Trigger } from '@remit/core'
import { z } from 'zod'
import type { Edit } from '../api/edits.ts'
import * as objects from '../api/objects.ts'
import { unlessGone } from '../api/refusal.ts'
import { isOurLabel } from '../source/names.ts'
import { closedFact } from '../triggers/closed-fact.ts'
import {
  bodyMessage,
  commentMessage,
  inlineMessage,
  labelMessage,
  reviewMessage,
  type TitledThread,
} from '../triggers/messages.ts'
import type { Watch } from './watch.ts'

const { user, label, time } = objects

const numberInUrl = z.string().transform((url) => Number(url.split('/').at(-1)))

const issue = objects.issue.extend({ closed_by: user.nullish() })
const comment = objects.comment.extend({ issue_url: numberInUrl })
const inlineComment = objects.inlineComment.extend({ pull_request_url: numberInUrl })
const issueEvent = z.object({
  event: z.string(),
  actor: user.nullish(),
  label: label.optional(),
  created_at: time,
})

type Issue = z.output<typeof issue>

/** A text that may have been written or edited lately. Its edit history will tell, and by whom. */
export interface Sighting {
  nodeId: string
  updatedAt: string
  /** Null if only an edit makes it a Trigger. */
  createdAt: string | null
  trigger: Trigger
}

export interface Activity {
  texts: Sighting[]
  /** Reviews, labels and closings, oldest first within each issue. */
  events: Trigger[]
  latest: string
}

/** The Trigger that a webhook would have given for this text since `since`, if any. */
export function triggerOf({ createdAt, trigger }: Sighting, edit: Edit | null, since: string) {
  const occurredAt = edit?.at ?? createdAt
  if (!occurredAt || occurredAt < since || edit?.byAuthor === false) return null
  return { ...trigger, occurredAt }
}

/** What has happened on a repository's issues and pull requests since a time. */
export async function findActivity(
  watch: Watch,
  repository: objects.Repository,
  { since, policy }: { since: string; policy: Policy },
): Promise<Activity> {
  // Newest first, so that an update during the paging repeats an item instead of hiding one.
  const recent = { since: since.replace('.000', ''), sort: 'updated', direction: 'desc' }
  const changed = async <Item>(path: string, item: z.ZodType<Item>, more = {}) =>
    (await watch.list(path, { ...recent, ...more }, z.array(item))).toReversed()
  const comments = await changed('/issues/comments', comment)
  const inline = await changed('/pulls/comments', inlineComment)
  const listed = await changed('/issues', issue, { state: 'all' })

  const commentsOn = Map.groupBy(comments.toSorted(byId), ({ issue_url }) => issue_url)
  const inlineOn = Map.groupBy(inline, ({ pull_request_url }) => pull_request_url)
  const issues = new Map(listed.map((each) => [each.number, each]))
  for (const number of new Set([...commentsOn.keys(), ...inlineOn.keys()])) {
    if (issues.has(number)) continue
    const found = await unlessGone(watch.get('/issues/{number}', { number }, issue))
    if (found) issues.set(number, found)
  }

  const texts: Sighting[] = []
  const events: Trigger[] = []
  for (const [number, each] of issues) {
    const isPullRequest = Boolean(each.pull_request)
    const thread = { repository, number, title: each.title, labels: each.labels, isPullRequest }
    const onLines = inlineOn.get(number) ?? []
    texts.push(
      ...sight(each, bodyMessage(thread, each), each.created_at),
      ...(commentsOn.get(number) ?? []).flatMap((it) =>
        sight(it, commentMessage(thread, it), it.created_at),
      ),
      ...onLines.flatMap((it) => sight(it, inlineMessage(thread, it, true), null)),
    )
    const found = [
      ...(await labels(watch, thread, each, policy)),
      ...(isPullRequest ? await reviews(watch, thread, onLines) : []),
      ...closing(thread, each),
    ]
    events.push(...found.filter(({ occurredAt }) => occurredAt >= since))
  }
  const times = [...comments, ...inline, ...listed].map(({ updated_at }) => updated_at)
  return { texts, events, latest: times.reduce((a, b) => (a > b ? a : b), since) }
}

/** Times are in whole seconds. Within one, ids give the order. */
const byId = (a: { id: string }, b: { id: string }) => Number(BigInt(a.id) - BigInt(b.id))

const sight = (
  { node_id, updated_at }: Pick<Issue, 'node_id' | 'updated_at'>,
  trigger: Trigger | null,
  createdAt: string | null,
): Sighting[] => (trigger ? [{ nodeId: node_id, updatedAt: updated_at, createdAt, trigger }] : [])

const closing = (thread: TitledThread, it: Issue) =>
  it.closed_at
    ? [closedFact(thread, { ...it, merged_at: it.pull_request?.merged_at }, it.closed_by)]
    : []

async function labels(watch: Watch, thread: TitledThread, it: Issue, policy: Policy) {
  if (!it.labels.some(({ name }) => isOurLabel(name, policy))) return []
  const { number } = thread
  const history = await watch.list('/issues/{number}/events', { number }, z.array(issueEvent))
  return history.flatMap(({ event, label, actor, created_at }) =>
    event === 'labeled' && label && isOurLabel(label.name, policy)
      ? labelMessage(thread, it, { name: label.name, by: actor, at: created_at })
      : [],
  )
}

/** GitHub has no list of a repository's reviews, but a new one updates its pull request. */
async function reviews(watch: Watch, thread: TitledThread, onLines: objects.InlineComment[]) {
  const { number } = thread
  const all = await watch.list('/pulls/{number}/reviews', { number }, z.array(objects.review))
  return all.flatMap((review) => {
    if (!review.submitted_at) return []
    const comment = onLines.find((each) => each.pull_request_review_id === review.id)
    const trigger = reviewMessage(thread, review) ?? (comment && inlineMessage(thread, comment))
    return trigger ? { ...trigger, occurredAt: review.submitted_at } : []
  })
}
