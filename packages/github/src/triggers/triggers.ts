// Makes Triggers, and their Places, from GitHub's objects.
import { hash } from 'node:crypto'
import type { Attachment, Fact, Message, Place, Policy, Sender, Trigger } from '@remit/core'
import { z } from 'zod'
import type { Check } from '../api/ci.ts'
import type { Comment, InlineComment, Issue, Repository, Review, User } from '../api/objects.ts'
import { uploadedImages } from '../markdown/read-message.ts'
import { githubPolicy } from '../policy.ts'

// Makes Triggers of GitHub's objects. Nothing of a webhook's delivery is used, so a Trigger has the
// same id whether it comes by webhook or by polling.

/** A label that its author adds this soon after opening an issue is part of opening it. */
const OPENING_MS = 10_000

export type TitledThread = Thread & { title: string; labels?: { name: string }[] }

export const isOurLabel = (name: string, policy: Policy) =>
  name.toLowerCase() === githubPolicy(policy).label.toLowerCase()

export const bodyMessage = (thread: TitledThread, issue: Issue, isBodyUnchanged = false) =>
  message(thread, issue, {
    subject: { kind: 'body', ...(isBodyUnchanged && { keptNodeId: issue.node_id }) },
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

export function commentDeletedFact(
  thread: TitledThread,
  comment: Comment,
  deleter: User | null | undefined,
): Trigger<Fact> {
  const {
    place,
    occurredAt,
    body: { messageId },
  } = commentMessage(thread, comment)
  const body = { kind: 'fact', type: 'message-deleted', messageId } as const
  return { id: `${messageId}:deleted`, place, sender: senderOf(deleter), occurredAt, body }
}

/** A message from the labeller, whose text is the label's name. It is judged like a mention. */
export function labelMessage(
  thread: TitledThread,
  issue: Issue,
  { name, by, at }: { name: string; by: User | null | undefined; at: string },
): Trigger<Message> {
  const opens =
    by?.id === issue.user?.id && Date.parse(at) - Date.parse(issue.created_at) < OPENING_MS
  // A webhook has no id for the labelling, and its time can differ by a second from the API's.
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
  // It shares the body's message id, so a label and a mention in the body open only one Ticket.
  const { messageId } = (opens ? bodyMessage(thread, issue) : trigger).body
  return { ...trigger, body: { ...trigger.body, messageId } }
}

/**
 * A review is one message, and its summary and each of its inline comments give the same Trigger,
 * which is later read in full from the API. An edit to any of them is a new version.
 */
function partOfReview(
  thread: TitledThread,
  part: Authored & { id: string },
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

type Authored = Pick<Comment, 'user' | 'body' | 'html_url'>

interface Version {
  subject: Subject
  event: string
  /** Unique among the messages of one `event`. */
  key: string
  /** Unique among the Triggers of one message. */
  version: string
  occurredAt: string
}

const digest = (content: string) => hash('sha256', content).slice(0, 16)

function message(
  thread: TitledThread,
  { user, body, html_url }: Authored,
  { subject, event, key, version, occurredAt }: Version,
): Trigger<Message> {
  const messageId = `${SOURCE_NAME}:${event}:${key}`
  const place = placeIn(thread, subject, html_url)
  const attachments = attachmentsIn(body, addressOf(place).repository)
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

export const attachmentsIn = (markdown: string, repository: string): Attachment[] =>
  uploadedImages(markdown).map((url) => ({
    source: SOURCE_NAME,
    kind: 'image',
    name: 'image',
    address: { repository, url },
  }))

export function closedFact(
  thread: Thread,
  issue: Issue & { merged_at?: string | null },
  closer: User | null | undefined,
): Trigger<Fact> {
  const place = placeIn(thread, { kind: 'body' }, issue.html_url)
  const occurredAt = issue.closed_at ?? issue.updated_at
  const merged = Boolean(issue.merged_at)
  return {
    // The id has the time, because an issue can be reopened and closed again.
    id: `${place.thread}:${merged ? 'merged' : 'closed'}:${occurredAt}`,
    place,
    sender: senderOf(closer),
    occurredAt,
    body: thread.isPullRequest
      ? { kind: 'fact', type: 'pull-request-closed', merged }
      : { kind: 'fact', type: 'issue-closed' },
  }
}

/** Null for a draft. A pull request has one such fact, however often it goes back to draft. */
export function readyFact(thread: Thread, pull: Issue, occurredAt: string): Trigger<Fact> | null {
  if (pull.draft) return null
  const place = placeIn(thread, { kind: 'body' }, pull.html_url)
  return {
    id: `${place.thread}:ready`,
    place,
    sender: senderOf(pull.user),
    occurredAt,
    body: { kind: 'fact', type: 'pull-request-ready' },
  }
}

/** Null while the check is under way. `branch` is the one that it ran for, if that is known. */
export function ciFact(
  repository: Repository,
  { commit, branch }: { commit: string; branch: string | null },
  { kind, id, name, result, url, finishedAt }: Check,
): Trigger<Fact> | null {
  if (result === 'pending' || !finishedAt) return null
  return {
    // The id has the time, because an App may run a check again under the same id.
    id: `${SOURCE_NAME}:${kind}:${id}:${finishedAt}`,
    place: commitPlace(repository, commit, url),
    sender: { id: 'ci', name: 'CI', bot: true },
    occurredAt: finishedAt,
    body: { kind: 'fact', type: 'ci-finished', commit, branch, check: name, result },
  }
}

/**
 * A workflow run ends after its last job, so only this tells that CI is over. Its jobs report their
 * own failures.
 */
export const runFact: typeof ciFact = (repository, head, run) =>
  ciFact(repository, head, run.result === 'failed' ? { ...run, result: 'void' } : run)

export function pushFact(
  repository: Repository,
  { commit, branch }: { commit: string; branch: string },
  pusher?: User | null,
): Trigger<Fact> {
  const place = commitPlace(repository, commit, null)
  return {
    id: `${place.thread}:pushed:${branch}`,
    place,
    sender: senderOf(pusher),
    // GitHub gives the time of a commit, but not of its push.
    occurredAt: new Date().toISOString(),
    body: { kind: 'fact', type: 'branch-pushed', commit, branch },
  }
}

export const SOURCE_NAME = 'github'

const subjectSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('body'),
    /** Set if an edit did not touch the body, which somebody else may have edited before. */
    keptNodeId: z.string().optional(),
  }),
  z.object({ kind: z.literal('label') }),
  z.object({ kind: z.literal('comment'), id: z.string() }),
  z.object({ kind: z.literal('review'), id: z.string() }),
  z.object({
    kind: z.literal('inline-comment'),
    id: z.string(),
    /** The first comment of its inline thread, which is the only one that takes replies. */
    rootId: z.string(),
  }),
])

const addressSchema = z.object({ repository: z.string(), number: z.int(), subject: subjectSchema })

/** The part of an issue or pull request that a Place points at. */
export type Subject = z.output<typeof subjectSchema>
export type Address = z.output<typeof addressSchema>

export const addressOf = (place: Place): Address => addressSchema.parse(place.address)

export interface Thread {
  repository: Repository
  number: number
  isPullRequest: boolean
}

export const threadKey = (repositoryId: string, number: number) =>
  `${SOURCE_NAME}:${repositoryId}#${number}`

export const repositoryIdOf = ({ thread }: Place) => /^\w+:(\d+)/.exec(thread)?.[1]

export function placeIn(thread: Thread, subject: Subject, url: string): Place {
  const { repository, number, isPullRequest } = thread
  const key = threadKey(repository.id, number)
  return {
    source: SOURCE_NAME,
    conversation: key,
    thread: key,
    pullRequest: isPullRequest ? number : null,
    url,
    address: { repository: repository.full_name.toLowerCase(), number, subject } satisfies Address,
  }
}

const commitAddress = z.object({ repository: z.string(), commit: z.string() })

/** Null for the Place of an issue or pull request. */
export const commitAddressOf = ({ thread, address }: Place) =>
  thread.includes('@') ? commitAddress.parse(address) : null

/** A commit is a Conversation of its own, so that all its checks are judged together. */
function commitPlace(repository: Repository, commit: string, url: string | null): Place {
  const key = `${SOURCE_NAME}:${repository.id}@${commit}`
  const address = { repository: repository.full_name.toLowerCase(), commit }
  return { source: SOURCE_NAME, conversation: key, thread: key, pullRequest: null, url, address }
}

/** GitHub's name for every deleted account. */
export const GHOST = 'ghost'

export const senderOf = (user: User | null | undefined): Sender =>
  user
    ? { id: user.id, name: user.login, bot: user.type === 'Bot' }
    : { id: GHOST, name: GHOST, bot: false }
