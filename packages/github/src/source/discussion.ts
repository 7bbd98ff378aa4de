import {
  code,
  isMessage,
  removeInvisible,
  type Message,
  type Sender,
  type SourceHistory,
  type Trigger,
} from '@remit/core'
import type { z } from 'zod'
import { lastEdits, newestFirst, type Api } from '../api/client.ts'
import { unlessGone } from '../api/errors.ts'
import * as objects from '../api/objects.ts'
import { listeningSinceMs } from '../polling/cursor.ts'
import {
  addressOf,
  commentMessage,
  repositoryIdOf,
  senderOf,
  type Address,
  type Subject,
} from '../triggers/triggers.ts'

const COMMENTS = 'GET /repos/{owner}/{repo}/issues/{number}/comments'
/** Polling has found whatever was missed before this. */
const LOOK_BACK_MS = 5 * 60_000
const MAX_EARLIER_COMMENTS = 100

const EVENTS = 'GET /repos/{owner}/{repo}/issues/{number}/events'

/** One comment or review summary. */
export interface Post {
  kind: Exclude<Subject['kind'], 'body' | 'label'>
  id: string
  nodeId: string
  /** The id of this review, or of the review that this comment is part of. */
  reviewId: string | null
  author: Sender
  /** Unchanged, with any hidden text. */
  text: string
  /** Where in the diff it was written. */
  heading: string | null
  postedAt: string
  /** Null for a review, which has no such field. */
  updatedAt: string | null
  inlineId?: string
}

/** The posts of one kind on an issue or pull request, newest first. */
export async function* discussion(
  api: Api,
  { repository, number }: Address,
  kind: Post['kind'],
): AsyncGenerator<Post> {
  const { route, item } = LISTS[kind]
  for await (const post of newestFirst(api, repository, route, { number }, item)) {
    if (post?.text.trim()) yield post
  }
}

const LISTS: Record<Post['kind'], { route: string; item: z.ZodType<Post | null> }> = {
  comment: {
    route: COMMENTS,
    item: objects.comment.transform((it) => toPost('comment', it, it.created_at)),
  },
  'inline-comment': {
    route: 'GET /repos/{owner}/{repo}/pulls/{number}/comments',
    item: objects.inlineComment.transform((it) => ({
      ...toPost('inline-comment', it, it.created_at),
      reviewId: it.pull_request_review_id ?? null,
      heading: inlineHeading(it),
      inlineId: it.id,
    })),
  },
  review: {
    route: 'GET /repos/{owner}/{repo}/pulls/{number}/reviews',
    item: objects.review.transform((it) =>
      it.submitted_at ? toPost('review', it, it.submitted_at) : null,
    ),
  },
}

const toPost = (
  kind: Post['kind'],
  item: objects.Comment | objects.Review,
  postedAt: string,
): Post => ({
  kind,
  id: item.id,
  nodeId: item.node_id,
  reviewId: kind === 'review' ? item.id : null,
  author: senderOf(item.user),
  text: item.body,
  heading: null,
  postedAt,
  updatedAt: 'updated_at' in item ? item.updated_at : null,
})

export const lineOf = (comment: objects.InlineComment) =>
  comment.line ?? comment.original_line ?? null

export function inlineHeading(comment: objects.InlineComment) {
  const line = lineOf(comment)
  return `On ${code(removeInvisible(comment.path))}${line === null ? '' : `, line ${line}`}:`
}

export interface FullReview {
  review: objects.Review
  /** Oldest first. For a reply, `root` is the first comment of its thread. */
  comments: (objects.InlineComment & { root: objects.InlineComment | undefined })[]
}

/** Null if the review is gone. */
export async function fetchReview(
  api: Api,
  { repository, number }: Address,
  id: string,
): Promise<FullReview | null> {
  const pull = 'GET /repos/{owner}/{repo}/pulls/{number}'
  const response = await unlessGone(api.request(repository, `${pull}/reviews/{id}`, { number, id }))
  if (!response) return null
  // A review's own list of comments gives positions in the diff, but no lines.
  const all = await Array.fromAsync(
    newestFirst(api, repository, `${pull}/comments`, { number }, objects.inlineComment),
  )
  const byId = new Map(all.toReversed().map((comment) => [comment.id, comment]))
  const comments = [...byId.values()]
    .filter((comment) => comment.pull_request_review_id === id)
    .map((comment) => ({ ...comment, root: byId.get(comment.in_reply_to_id ?? '') }))
  return { review: objects.review.parse(response.data), comments }
}

/** Polling does not see a comment go, nor does any Trigger come of an edit by somebody else. */
export async function isUnchanged(api: Api, { place, body }: Trigger<Message>): Promise<boolean> {
  const address = addressOf(place)
  const { repository, number, subject } = address
  if (subject.kind === 'review') return (await fetchReview(api, address, subject.id)) !== null
  if (subject.kind !== 'comment' && subject.kind !== 'body') return true
  const response = await unlessGone(
    subject.kind === 'comment'
      ? api.request(repository, 'GET /repos/{owner}/{repo}/issues/comments/{id}', {
          id: subject.id,
        })
      : api.request(repository, 'GET /repos/{owner}/{repo}/issues/{number}', { number }),
  )
  return objects.comment.pick({ body: true }).safeParse(response?.data).data?.body === body.text
}

export const inlineSubject = ({ id, in_reply_to_id }: objects.InlineComment): Subject => ({
  kind: 'inline-comment',
  id,
  rootId: in_reply_to_id ?? id,
})

/** GitHub wraps a single inline comment or reply in a review with no body. This gives that comment. */
export const loneComment = ({ review, comments }: FullReview) =>
  comments.length === 1 && !review.body.trim() ? comments[0] : undefined

/**
 * What people wrote shortly before a comment, oldest first. GitHub sends webhooks in no promised
 * order, and does not send a failed one again.
 */
export async function earlierComments(
  api: Api,
  trigger: Trigger,
  policyName: string,
  memory: SourceHistory,
): Promise<Trigger[]> {
  if (!isMessage(trigger)) return []
  const { place, body, occurredAt } = trigger
  const { repository, number, subject } = addressOf(place)
  const id = repositoryIdOf(place)
  if (subject.kind !== 'comment' || id === undefined) return []
  const floorMs = await listeningSinceMs(memory, policyName)
  if (floorMs === null) return []

  const sinceMs = Math.max(floorMs, Date.parse(occurredAt) - LOOK_BACK_MS)
  const since = new Date(sinceMs).toISOString().replace(/\.\d+/, '')
  const thread = {
    repository: { id, full_name: repository },
    number,
    isPullRequest: place.pullRequest !== null,
    title: body.title ?? '',
    labels: body.labels?.map((name) => ({ name })),
  }
  const { login } = await api.identity()
  const found = []
  const recent = newestFirst(api, repository, COMMENTS, { number, since }, objects.comment)
  for await (const it of recent) {
    const message = commentMessage(thread, it)
    const isFromPerson = !message.sender.bot && message.sender.name !== login
    if (!isFromPerson || BigInt(it.id) >= BigInt(subject.id)) continue
    if (found.unshift({ nodeId: it.node_id, message }) === MAX_EARLIER_COMMENTS) break
  }

  // A comment is left out if a transfer brought it. One that somebody else edited is left to the poll.
  const stored = await memory.stored(found.map(({ message }) => message.id))
  const missed = found.filter(({ message }) => !stored.has(message.id))
  const nodeIds = missed.map(({ nodeId }) => nodeId)
  const edits = await lastEdits(api, repository, nodeIds)
  const isOwn = (nodeId: string) => edits.has(nodeId) && edits.get(nodeId)?.byAuthor !== false
  const history = newestFirst(api, repository, EVENTS, { number }, objects.issueEvent)
  const mayHaveMoved = missed.length > 0 && !thread.isPullRequest
  const transferredAt = objects.transferredAt(mayHaveMoved ? await Array.fromAsync(history) : [])
  return found
    .filter(
      ({ nodeId, message }) =>
        stored.has(message.id) || (isOwn(nodeId) && message.occurredAt >= transferredAt),
    )
    .map(({ message }) => message)
}
