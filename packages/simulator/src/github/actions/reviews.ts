import { ApiError, checkComment, checkLength, invalid } from '../api-error.ts'
import { emit } from '../emit.ts'
import { pullSummaryJson } from '../json/pulls.ts'
import { reviewCommentJson, reviewJson } from '../json/reviews.ts'
import {
  nextId,
  stamp,
  timestamp,
  type PendingReview,
  type PullRecord,
  type ReviewCommentRecord,
  type ReviewRecord,
  type State,
} from '../state.ts'
import { rewrite } from './comments.ts'

const STATES = {
  APPROVE: 'APPROVED',
  REQUEST_CHANGES: 'CHANGES_REQUESTED',
  COMMENT: 'COMMENTED',
} as const

export interface ReviewOptions {
  event?: keyof typeof STATES
  body?: string
  /** Each `line` is one of the new file, and must be in the diff. */
  comments?: { path: string; line: number; startLine?: number; body: string }[]
}

type Inline = Pick<
  ReviewCommentRecord,
  'path' | 'line' | 'startLine' | 'position' | 'diffHunk' | 'body' | 'inReplyToId'
>

export function submitReview(
  state: State,
  issue: PullRecord,
  author: string,
  { event = 'COMMENT', body = '', comments = [] }: ReviewOptions,
  id = nextId(state),
): ReviewRecord {
  if (event !== 'COMMENT' && author === issue.author) {
    throw unprocessable('Can not approve or request changes on your own pull request')
  }
  if (event !== 'APPROVE' && body === '' && comments.length === 0) {
    throw unprocessable('A review needs a body or comments')
  }
  checkLength('PullRequestReview', body)
  const inline = comments.map((each) => ({
    ...each,
    ...locateRange(issue, each),
    inReplyToId: undefined,
  }))
  return record(state, issue, { id, author, body, state: STATES[event] }, inline).review
}

/** GitHub's answer to a second review: github.com/microsoft/vscode-pull-request-github/issues/1317 */
export function refuseSecondReview({ pull }: PullRecord, author: string): void {
  if (pull.pendingReviews.some((each) => each.author === author)) {
    throw unprocessable('User can only have one pending review per pull request')
  }
}

export function startReview(
  state: State,
  issue: PullRecord,
  author: string,
  { body = '', comments = [] }: ReviewOptions,
): PendingReview {
  checkLength('PullRequestReview', body)
  for (const each of comments) locateRange(issue, each)
  const review: PendingReview = {
    id: nextId(state),
    author,
    body,
    state: 'PENDING',
    commitId: issue.pull.head.sha,
    comments,
  }
  issue.pull.pendingReviews.push(review)
  return review
}

/** A reply comes with a review of its own, which has no body. */
export function reply(
  state: State,
  issue: PullRecord,
  parent: ReviewCommentRecord,
  { author, body }: { author: string; body: string },
): ReviewCommentRecord[] {
  if (parent.inReplyToId) throw invalid('PullRequestReviewComment', 'in_reply_to')
  const inline = { ...parent, body, inReplyToId: parent.id }
  const review = { id: nextId(state), author, body: '', state: 'COMMENTED' } as const
  return record(state, issue, review, [inline]).comments
}

/** GitHub does not promise that this updates the pull request, so here it does not. */
export function editReview(
  state: State,
  issue: PullRecord,
  review: ReviewRecord,
  { editor, body }: { editor: string; body: string },
): void {
  checkLength('PullRequestReview', body)
  const from = review.body
  review.body = body
  review.edits = [...(review.edits ?? []), { by: editor, at: timestamp(state), from }]
  review.delivery = emit(state, 'pull_request_review.edited', issue.repository, editor, {
    changes: { body: { from } },
    review: reviewInEvent(state, issue, review),
    pull_request: pullSummaryJson(state, issue),
  })
}

const reviewInEvent = (state: State, issue: PullRecord, review: ReviewRecord) => ({
  ...reviewJson(state, issue, review),
  state: review.state.toLowerCase(),
  body: review.body || null,
})

export function editReviewComment(
  state: State,
  issue: PullRecord,
  comment: ReviewCommentRecord,
  { editor, body }: { editor: string; body: string },
): void {
  const fields = rewrite(state, comment, editor, body)
  comment.delivery = emit(state, 'pull_request_review_comment.edited', issue.repository, editor, {
    ...fields,
    comment: reviewCommentJson(state, comment),
    pull_request: pullSummaryJson(state, issue),
  })
}

function record(
  state: State,
  issue: PullRecord,
  content: Pick<ReviewRecord, 'id' | 'author' | 'body' | 'state'>,
  inline: Inline[],
) {
  for (const { body } of inline) checkComment('PullRequestReviewComment', body)
  const { pull, repository } = issue
  const { author } = content
  const commitId = pull.head.sha
  issue.updatedAt = timestamp(state)
  const review: ReviewRecord = { ...content, commitId, submittedAt: issue.updatedAt }
  const shared = { issue, author, commitId, reviewId: review.id }
  const comments = inline.map((each): ReviewCommentRecord => ({
    ...each,
    ...stamp(state),
    ...shared,
    edits: undefined,
    resolvedBy: undefined,
    reactions: [],
  }))
  pull.reviews.push(review)
  pull.reviewComments.push(...comments)
  pull.requestedReviewers = pull.requestedReviewers.filter((login) => login !== author)

  const summary = pullSummaryJson(state, issue)
  review.delivery = emit(state, 'pull_request_review.submitted', repository, author, {
    review: reviewInEvent(state, issue, review),
    pull_request: summary,
  })
  for (const comment of comments) {
    comment.delivery = emit(state, 'pull_request_review_comment.created', repository, author, {
      comment: reviewCommentJson(state, comment),
      pull_request: summary,
    })
  }
  return { review, comments }
}

function locateRange(
  issue: PullRecord,
  { path, line, startLine }: Pick<Inline, 'path' | 'line' | 'startLine'>,
) {
  const end = locate(issue, path, line)
  if (startLine === undefined) return end
  if (startLine >= line)
    throw unprocessable('Pull request review thread start line must precede the end line.')
  if (!end.diffHunk.startsWith(locate(issue, path, startLine).diffHunk)) {
    throw unprocessable(
      'Pull request review thread start line must be part of the same hunk as the line.',
    )
  }
  return end
}

/** Finds a line of the new file in the pull request's diff. */
function locate({ pull }: PullRecord, path: string, line: number) {
  const file = pull.changes.files.find((each) => each.filename === path)
  if (!file) throw unprocessable('Path could not be resolved')
  const rows = file.patch?.split('\n') ?? []
  let hunkStart = 0
  let next = 0
  for (const [position, row] of rows.entries()) {
    const header = /^@@ \S+ \+(\d+)/.exec(row)
    if (header) {
      hunkStart = position
      next = Number(header[1])
    } else if (/^[ +]/.test(row) && next++ === line) {
      return { position, diffHunk: rows.slice(hunkStart, position + 1).join('\n') }
    }
  }
  throw unprocessable('Line could not be resolved')
}

export function unprocessable(reason: string): ApiError {
  return new ApiError(422, 'Unprocessable Entity', [reason])
}
