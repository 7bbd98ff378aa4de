import type { Trigger } from '@remit/core'
import { z } from 'zod'
import * as objects from '../api/objects.ts'
import { closedFact } from './closed-fact.ts'
import { commitFact } from './commit-facts.ts'
import {
  bodyMessage,
  commentMessage,
  inlineMessage,
  labelMessage,
  reviewMessage,
} from './messages.ts'

const anyEvent = z.object({ action: z.string().optional() })
const event = z.object({ repository: objects.repository, sender: objects.user.nullish() })

const onIssue = event.extend({ issue: objects.issue })
const onPullRequest = event.extend({
  pull_request: objects.issue.extend({ merged_at: objects.pullRequest.shape.merged_at }),
})
const onComment = onIssue.extend({ comment: objects.comment })
const onInlineComment = onPullRequest.extend({ comment: objects.inlineComment })
const edited = { changes: z.object({ body: z.unknown().optional() }).optional() }
const onReview = onPullRequest.extend({ review: objects.review, ...edited })
const onBodyEdit = z.union([onIssue.extend(edited), onPullRequest.extend(edited)])
const labelled = { label: objects.label.optional() }
const onLabel = z.union([onIssue.extend(labelled), onPullRequest.extend(labelled)])

type Payload = z.output<typeof onIssue> | z.output<typeof onPullRequest>

const issueOf = (payload: Payload) => ('issue' in payload ? payload.issue : payload.pull_request)

function threadOf(payload: Payload) {
  const { number, title, labels, pull_request } = issueOf(payload)
  const isPullRequest = 'pull_request' in payload || Boolean(pull_request)
  return { repository: payload.repository, number, title, labels, isPullRequest }
}

/** Joins the shape of a payload to the Trigger that is made of it. */
const reader =
  <Parsed extends Payload>(
    schema: z.ZodType<Parsed>,
    make: (thread: ReturnType<typeof threadOf>, payload: Parsed) => Trigger | null,
  ) =>
  (json: unknown) => {
    const payload = schema.parse(json)
    return { trigger: make(threadOf(payload), payload), sender: payload.sender }
  }

const issueBody = reader(onIssue, (thread, { issue }) => bodyMessage(thread, issue))
const pullRequestBody = reader(onPullRequest, (thread, it) => bodyMessage(thread, it.pull_request))
const bodyEdit = reader(onBodyEdit, (thread, it) =>
  bodyMessage(thread, issueOf(it), !it.changes?.body),
)
const comment = reader(onComment, (thread, it) => commentMessage(thread, it.comment))
const inlineComment = reader(onInlineComment, (thread, it) => inlineMessage(thread, it.comment))
const review = reader(onReview, (thread, it) => reviewMessage(thread, it.review))
const inlineEdit = reader(onInlineComment, (thread, it) => inlineMessage(thread, it.comment, true))
// GitHub also reports an edit, with no changes, when a drafted review is submitted.
const reviewEdit = reader(onReview, (thread, it) =>
  it.changes?.body ? reviewMessage(thread, it.review, true) : null,
)
const label = reader(onLabel, (thread, it) => {
  const issue = issueOf(it)
  const adding = it.label && { name: it.label.name, by: it.sender, at: issue.updated_at }
  return adding ? labelMessage(thread, issue, adding) : null
})

const READERS = new Map([
  ['issues.opened', issueBody],
  ['issues.edited', bodyEdit],
  ['issues.labeled', label],
  ['pull_request.labeled', label],
  ['issues.closed', reader(onIssue, (thread, it) => closedFact(thread, it.issue, it.sender))],
  ['pull_request.opened', pullRequestBody],
  ['pull_request.edited', bodyEdit],
  [
    'pull_request.closed',
    reader(onPullRequest, (thread, it) => closedFact(thread, it.pull_request, it.sender)),
  ],
  ['issue_comment.created', comment],
  ['issue_comment.edited', comment],
  ['pull_request_review_comment.created', inlineComment],
  ['pull_request_review_comment.edited', inlineEdit],
  ['pull_request_review.submitted', review],
  ['pull_request_review.edited', reviewEdit],
])

/** Null for an event of no interest. Throws a `ZodError` when a payload is not what it claims. */
export function eventTrigger(name: string, json: unknown): Trigger | null {
  const { action } = anyEvent.parse(json)
  const read = READERS.get(`${name}.${action}`)
  if (!read) return commitFact(name, action, json)
  const { trigger, sender } = read(json)
  // Whoever edits another's message must not speak with its author's authority.
  return action === 'edited' && sender?.id !== trigger?.sender.id ? null : trigger
}
