import { code, removeInvisible, type Sender } from '@remit/core'
import type { z } from 'zod'
import type { Api } from '../api/make-api.ts'
import { newestFirst } from '../api/newest-first.ts'
import * as objects from '../api/objects.ts'
import type { Address, Subject } from '../triggers/place.ts'
import { senderOf } from '../triggers/sender.ts'

export const lineOf = (comment: objects.InlineComment) =>
  comment.line ?? comment.original_line ?? null

export function whereInline(comment: objects.InlineComment) {
  const line = lineOf(comment)
  return `On ${code(removeInvisible(comment.path))}${line === null ? '' : `, line ${line}`}:`
}

/** One comment or review summary. */
export interface Post {
  kind: Exclude<Subject['kind'], 'body' | 'label'>
  id: string
  nodeId: string
  /** Of the review that it is, or is part of. */
  reviewId: string | null
  author: Sender
  /** As typed. */
  text: string
  /** Where in the diff it was written. */
  heading: string | null
  postedAt: string
  /** Null for a review, of which GitHub does not say. */
  updatedAt: string | null
}

const post = (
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

const LISTS: Record<Post['kind'], { route: string; item: z.ZodType<Post | null> }> = {
  comment: {
    route: 'GET /repos/{owner}/{repo}/issues/{number}/comments',
    item: objects.comment.transform((it) => post('comment', it, it.created_at)),
  },
  'inline-comment': {
    route: 'GET /repos/{owner}/{repo}/pulls/{number}/comments',
    item: objects.inlineComment.transform((it) => ({
      ...post('inline-comment', it, it.created_at),
      reviewId: it.pull_request_review_id ?? null,
      heading: whereInline(it),
    })),
  },
  review: {
    route: 'GET /repos/{owner}/{repo}/pulls/{number}/reviews',
    item: objects.review.transform((it) =>
      it.submitted_at ? post('review', it, it.submitted_at) : null,
    ),
  },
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
