import type { Sender } from '@remit/core'
import type { z } from 'zod'
import type { Api } from '../api/make-api.ts'
import { newestFirst } from '../api/newest-first.ts'
import * as objects from '../api/objects.ts'
import type { Address, Subject } from '../triggers/place.ts'
import { senderOf } from '../triggers/sender.ts'
import { whereInline } from './read.ts'

/** One comment or review summary. */
export interface Post {
  kind: Exclude<Subject['kind'], 'body'>
  id: string
  author: Sender
  /** As typed. */
  text: string
  /** Where in the diff it was written. */
  heading: string | null
  postedAt: string
}

const post = (
  kind: Post['kind'],
  item: objects.Comment | objects.Review,
  postedAt: string,
): Post => ({
  kind,
  id: item.id,
  author: senderOf(item.user),
  text: item.body,
  heading: null,
  postedAt,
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
      heading: whereInline({ path: it.path, line: it.line ?? it.original_line ?? null }),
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
