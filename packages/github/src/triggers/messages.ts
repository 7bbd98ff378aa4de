import { hash } from 'node:crypto'
import type { Message, Trigger } from '@remit/core'
import type { Comment, InlineComment, Issue, Review } from '../api/objects.ts'
import { placeIn, SOURCE_NAME, type Subject, type Thread } from './place.ts'
import { senderOf } from './sender.ts'

// These take GitHub's objects and nothing of a delivery, so that a message has the same id
// whichever way it is learnt of.

const MAX_HUNK_CHARACTERS = 2000

export type TitledThread = Thread & { title: string }

function message(
  thread: TitledThread,
  subject: Subject,
  { user, body, html_url }: Pick<Comment, 'user' | 'body' | 'html_url'>,
  occurredAt: string,
): Trigger<Message> {
  const isBody = subject.kind === 'body'
  const event = isBody ? (thread.isPullRequest ? 'pull-request' : 'issue') : subject.kind
  // A pull request has one id as an issue and another as itself, but only one number.
  const id = isBody ? `${thread.repository.id}#${thread.number}` : subject.id
  const messageId = `${SOURCE_NAME}:${event}:${id}`
  const content = isBody ? `${thread.title}\0${body}` : body
  return {
    id: `${messageId}:${hash('sha256', content).slice(0, 16)}`,
    place: placeIn(thread, subject, html_url),
    sender: senderOf(user),
    occurredAt,
    body: { kind: 'message', messageId, event, text: body, title: thread.title },
  }
}

export const bodyMessage = (thread: TitledThread, issue: Issue) =>
  message(thread, { kind: 'body' }, issue, issue.updated_at)

export const commentMessage = (thread: TitledThread, comment: Comment) =>
  message(thread, { kind: 'comment', id: comment.id }, comment, comment.updated_at)

export const inlineMessage = (thread: TitledThread, comment: InlineComment) =>
  message(
    thread,
    {
      kind: 'inline-comment',
      id: comment.id,
      rootId: comment.in_reply_to_id ?? comment.id,
      path: comment.path,
      line: comment.line ?? comment.original_line ?? null,
      // A hunk ends at the line that was commented on.
      hunk: comment.diff_hunk.slice(-MAX_HUNK_CHARACTERS).toWellFormed(),
    },
    comment,
    comment.updated_at,
  )

/** Null for a review with no summary: GitHub wraps every lone inline comment in one. */
export const reviewMessage = (thread: TitledThread, review: Review) =>
  review.submitted_at && review.body.trim()
    ? message(thread, { kind: 'review', id: review.id }, review, review.submitted_at)
    : null
