import type { Api } from '../api/make-api.ts'
import { newestFirst } from '../api/newest-first.ts'
import * as objects from '../api/objects.ts'
import { unlessGone } from '../api/refusal.ts'
import type { Address, Subject } from '../triggers/place.ts'

export interface WholeReview {
  review: objects.Review
  /** Oldest first. `root` opened the thread that it replies in. */
  comments: (objects.InlineComment & { root: objects.InlineComment | undefined })[]
}

/** Null if the review is gone. */
export async function fetchReview(
  api: Api,
  { repository, number }: Address,
  id: string,
): Promise<WholeReview | null> {
  const pull = 'GET /repos/{owner}/{repo}/pulls/{number}'
  const answer = await unlessGone(api.request(repository, `${pull}/reviews/{id}`, { number, id }))
  if (!answer) return null
  // A review's own list of comments gives positions in the diff, but no lines.
  const all = await Array.fromAsync(
    newestFirst(api, repository, `${pull}/comments`, { number }, objects.inlineComment),
  )
  const byId = new Map(all.toReversed().map((comment) => [comment.id, comment]))
  const comments = [...byId.values()]
    .filter((comment) => comment.pull_request_review_id === id)
    .map((comment) => ({ ...comment, root: byId.get(comment.in_reply_to_id ?? '') }))
  return { review: objects.review.parse(answer.data), comments }
}

export const inlineSubject = ({ id, in_reply_to_id }: objects.InlineComment): Subject => ({
  kind: 'inline-comment',
  id,
  rootId: in_reply_to_id ?? id,
})

/** The comment, if the review is only GitHub's wrapping for one inline comment or reply. */
export const loneComment = ({ review, comments }: WholeReview) =>
  comments.length === 1 && !review.body.trim() ? comments[0] : undefined
