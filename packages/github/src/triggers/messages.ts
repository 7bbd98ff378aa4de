import { hash } from 'node:crypto'
import type { Message, Trigger } from '@remit/core'
import type { Comment, InlineComment, Issue, Review, User } from '../api/objects.ts'
import { imagesIn } from '../markdown/images.ts'
import { addressOf, placeIn, SOURCE_NAME, type Subject, type Thread } from './place.ts'
import { senderOf } from './sender.ts'

// These take GitHub's objects and nothing of a delivery, so that a message has the same id
// whichever way it is learnt of.

/** A label that its author adds this soon after opening an issue is part of opening it. */
const OPENING_MS = 10_000

export type TitledThread = Thread & { title: string; labels?: { name: string }[] }

type Written = Pick<Comment, 'user' | 'body' | 'html_url'>

interface Version {
  subject: Subject
  event: string
  /** Tells the message from others of its `event`. */
  key: string
  /** Tells this Trigger from others of its message. */
  version: string
  occurredAt: string
}

const digest = (content: string) => hash('sha256', content).slice(0, 16)

function message(
  thread: TitledThread,
  { user, body, html_url }: Written,
  { subject, event, key, version, occurredAt }: Version,
): Trigger<Message> {
  const messageId = `${SOURCE_NAME}:${event}:${key}`
  const place = placeIn(thread, subject, html_url)
  const attachments = imagesIn(body, addressOf(place).repository)
  return {
    id: `${messageId}:${version}`,
    place,
    sender: senderOf(user),
    occurredAt,
    body: {
      kind: 'message',
      messageId,
      event,
      text: body,
      title: thread.title,
      labels: thread.labels?.map(({ name }) => name),
      ...(attachments.length > 0 && { attachments }),
    },
  }
}

/** A pull request has one id as an issue and another as itself, but only one number. */
const keyOf = ({ repository, number }: Thread) => `${repository.id}#${number}`

export const bodyMessage = (thread: TitledThread, issue: Issue, isKept = false) =>
  message(thread, issue, {
    subject: { kind: 'body', ...(isKept && { keptNodeId: issue.node_id }) },
    event: thread.isPullRequest ? 'pull-request' : 'issue',
    key: keyOf(thread),
    version: digest(`${thread.title}\0${issue.body}`),
    occurredAt: issue.updated_at,
  })

export const commentMessage = (thread: TitledThread, comment: Comment) =>
  message(thread, comment, {
    subject: { kind: 'comment', id: comment.id },
    event: 'comment',
    key: comment.id,
    version: digest(comment.body),
    occurredAt: comment.updated_at,
  })

/** A message from the labeller, whose text is the label's name. */
export function labelMessage(
  thread: TitledThread,
  issue: Issue,
  { name, by, at }: { name: string; by: User | null | undefined; at: string },
): Trigger<Message> {
  const opens =
    by?.id === issue.user?.id && Date.parse(at) - Date.parse(issue.created_at) < OPENING_MS
  // A delivery names no event, and its time can be a second off the one in the issue's history.
  const minute = (opens ? issue.created_at : at).slice(0, 16)
  const trigger = message(
    thread,
    { user: by, body: name, html_url: issue.html_url },
    {
      subject: { kind: 'label' },
      event: 'label',
      key: `${keyOf(thread)}:${minute}:${senderOf(by).id}`,
      version: digest(name),
      occurredAt: at,
    },
  )
  // As one message with the body, it and a mention there grant work once between them.
  const { messageId } = (opens ? bodyMessage(thread, issue) : trigger).body
  return { ...trigger, body: { ...trigger.body, messageId } }
}

/**
 * A review is one message, and its summary and each of its inline comments give the same Trigger,
 * which is read whole later. An edit to any of them is a new version.
 */
function partOfReview(
  thread: TitledThread,
  part: Written & { id: string },
  review: { id: string; at: string; edited: boolean },
) {
  return message(thread, part, {
    subject: { kind: 'review', id: review.id },
    event: 'review',
    key: review.id,
    version: review.edited ? `${part.id}:${digest(part.body)}` : 'submitted',
    occurredAt: review.at,
  })
}

export function inlineMessage(thread: TitledThread, comment: InlineComment, edited = false) {
  const { pull_request_review_id: id, updated_at: at } = comment
  return id ? partOfReview(thread, comment, { id, at, edited }) : null
}

/** Null for an approval with no summary. If it has inline comments, they give the Trigger. */
export function reviewMessage(thread: TitledThread, review: Review, edited = false) {
  const { id, state, body, submitted_at: at } = review
  const isBare = state !== 'commented' && state !== 'changes_requested' && !body.trim()
  return at && !isBare ? partOfReview(thread, review, { id, at, edited }) : null
}
