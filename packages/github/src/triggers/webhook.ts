import { isUtf8 } from 'node:buffer'
import { Webhooks } from '@octokit/webhooks'
import type { Source, Trigger, WebhookResult } from '@remit/core'
import { z } from 'zod'
import { checkRun, commitStatus, workflowRun } from '../api/ci.ts'
import * as objects from '../api/objects.ts'
import {
  bodyMessage,
  ciFact,
  closedFact,
  commentDeletedFact,
  commentMessage,
  inlineMessage,
  labelMessage,
  pushFact,
  readyFact,
  reviewMessage,
  runFact,
} from './triggers.ts'

/** Verifies a webhook's signature, and parses its event. */
export function makeReceive(secret: string | undefined): Source['receive'] {
  const webhooks = secret ? new Webhooks({ secret }) : null
  return async ({ headers, body }) => {
    if (!webhooks) {
      return refuse(401, "Set REMIT_GITHUB_WEBHOOK_SECRET to the webhook's secret.")
    }
    const { 'x-hub-signature-256': signature, 'x-github-event': event } = headers
    if (typeof signature !== 'string' || !signature) {
      return refuse(401, 'The delivery is not signed. Give the webhook a secret on GitHub.')
    }
    // The library verifies text. Only valid UTF-8 encodes back to the same bytes.
    if (body.length === 0 || !isUtf8(body)) return refuse(400, 'The body is not UTF-8 text.')
    const text = body.toString()
    if (!(await webhooks.verify(text, signature))) {
      return refuse(401, 'The signature does not match REMIT_GITHUB_WEBHOOK_SECRET.')
    }
    if (typeof event !== 'string') return refuse(400, 'The X-GitHub-Event header is missing.')
    const isForm = /^application\/x-www-form-urlencoded/i.test(String(headers['content-type']))
    return parseDelivery(event, isForm ? (new URLSearchParams(text).get('payload') ?? '') : text)
  }
}

const refuse = (status: number, error: string): WebhookResult => ({
  status,
  body: { error },
  triggers: [],
})

function parseDelivery(event: string, json: string): WebhookResult {
  try {
    const triggers = readJson(json, (payload) => triggersOf(event, payload))
    return { status: 202, body: { triggers: triggers.length }, triggers }
  } catch (error) {
    if (error instanceof SyntaxError) return refuse(400, 'The payload is not JSON.')
    if (!(error instanceof z.ZodError)) throw error
    return refuse(400, `The payload is not that of a GitHub event.\n${z.prettifyError(error)}`)
  }
}

function triggersOf(event: string, payload: unknown): Trigger[] {
  const trigger = eventTrigger(event, payload)
  // Opening a pull request is both a message and a fact.
  const isOpening = event === 'pull_request' && anyEvent.parse(payload).action === 'opened'
  return [trigger, isOpening ? ready(payload).trigger : null].filter((it) => it !== null)
}

const keepLargeIntegers = (_key: string, value: unknown, context?: { source?: string }) =>
  typeof value === 'number' && !Number.isSafeInteger(value) && /^\d+$/.test(context?.source ?? '')
    ? BigInt(context?.source ?? value)
    : value

/** A reviver makes parsing several times slower, so it is used only if a schema refuses a rounded id. */
function readJson<T>(json: string, read: (payload: unknown) => T): T {
  try {
    return read(JSON.parse(json))
  } catch (error) {
    if (!(error instanceof z.ZodError)) throw error
    return read(JSON.parse(json, keepLargeIntegers))
  }
}

/** Null for an event of no interest. Throws a `ZodError` for a malformed payload. */
export function eventTrigger(name: string, json: unknown): Trigger | null {
  const { action } = anyEvent.parse(json)
  const read = READERS.get(`${name}.${action}`)
  if (!read) return commitFact(name, action, json)
  const { trigger, sender } = read(json)
  // An edit by somebody else must not get the author's authority.
  return action === 'edited' && sender?.id !== trigger?.sender.id ? null : trigger
}

const anyEvent = z.object({ action: z.string().optional() })
const event = z.object({ repository: objects.repository, sender: objects.user.nullish() })

const onIssue = event.extend({ issue: objects.issue })
const onPullRequest = event.extend({
  pull_request: objects.issue.extend({ merged_at: objects.pullRequest.shape.merged_at }),
})
const onOpening = onIssue.extend({
  changes: z.object({ old_issue: z.unknown().optional() }).nullish(),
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

/** Pairs a payload's schema with the function that makes its Trigger. */
const reader =
  <Parsed extends Payload>(
    schema: z.ZodType<Parsed>,
    make: (thread: ReturnType<typeof threadOf>, payload: Parsed) => Trigger | null,
  ) =>
  (json: unknown) => {
    const payload = schema.parse(json)
    return { trigger: make(threadOf(payload), payload), sender: payload.sender }
  }

// A transferred issue is opened again in its new repository, but nobody has written anything.
const issueBody = reader(onOpening, (thread, { issue, changes }) =>
  changes?.old_issue ? null : bodyMessage(thread, issue),
)
// Nobody can write in an issue that was transferred or deleted, so it counts as closed.
const issueEnd = reader(onIssue, (thread, it) => closedFact(thread, it.issue, it.sender))
const pullRequestBody = reader(onPullRequest, (thread, it) => bodyMessage(thread, it.pull_request))
const ready = reader(onPullRequest, (thread, { pull_request: pull }) =>
  readyFact(thread, pull, pull.updated_at),
)
const bodyEdit = reader(onBodyEdit, (thread, it) =>
  bodyMessage(thread, issueOf(it), !it.changes?.body),
)
const comment = reader(onComment, (thread, it) => commentMessage(thread, it.comment))
const commentEnd = reader(onComment, (thread, it) =>
  commentDeletedFact(thread, it.comment, it.sender),
)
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
  ['issues.closed', issueEnd],
  ['issues.transferred', issueEnd],
  ['issues.deleted', issueEnd],
  ['pull_request.opened', pullRequestBody],
  ['pull_request.ready_for_review', ready],
  ['pull_request.edited', bodyEdit],
  [
    'pull_request.closed',
    reader(onPullRequest, (thread, it) => closedFact(thread, it.pull_request, it.sender)),
  ],
  ['issue_comment.created', comment],
  ['issue_comment.edited', comment],
  ['issue_comment.deleted', commentEnd],
  ['pull_request_review_comment.created', inlineComment],
  ['pull_request_review_comment.edited', inlineEdit],
  ['pull_request_review.submitted', review],
  ['pull_request_review.edited', reviewEdit],
])

const checkRunTarget = z.object({
  check_run: z.object({
    head_sha: objects.commitId,
    check_suite: z.object({ head_branch: z.string().nullish() }).nullish(),
  }),
})

const runTarget = z.object({
  workflow_run: z.object({ head_sha: objects.commitId, head_branch: z.string().nullable() }),
})

const onStatus = event.extend({
  sha: objects.commitId,
  branches: z.array(
    z.object({ name: z.string(), commit: z.object({ sha: z.string().nullish() }) }),
  ),
})

const onPush = event.extend({ ref: z.string(), after: objects.commitId, deleted: z.boolean() })

/** The fact in a `check_run`, `workflow_run`, `status` or `push` event. Null for any other. */
function commitFact(name: string, action: string | undefined, json: unknown) {
  if (name === 'check_run' && action === 'completed') {
    const { repository, check_run: check } = event.extend({ check_run: checkRun }).parse(json)
    const { head_sha: commit, check_suite } = checkRunTarget.parse(json).check_run
    return ciFact(repository, { commit, branch: check_suite?.head_branch ?? null }, check)
  }
  if (name === 'workflow_run' && action === 'completed') {
    const { repository, workflow_run: run } = event
      .extend({ workflow_run: workflowRun })
      .parse(json)
    const { head_sha: commit, head_branch: branch } = runTarget.parse(json).workflow_run
    return runFact(repository, { commit, branch }, run)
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
