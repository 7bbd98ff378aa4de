import { setClosed } from '../actions/issues.ts'
import { markReady, type MergeMethod, pushMerge, synchronize } from '../actions/pulls.ts'
import {
  editReview,
  editReviewComment,
  reply,
  type ReviewOptions,
  submitReview,
} from '../actions/reviews.ts'
import { updateRefs } from '../actions/update-refs.ts'
import { found } from '../api-error.ts'
import type { PullRecord, ReviewCommentRecord, ReviewRecord, State } from '../state.ts'
import { commentMembers, issueMembers } from './issue.ts'
import { delivered, live } from './live.ts'

export type PullRequest = ReturnType<typeof pullRequestControls>
export type Review = PullRequest['reviews'][number]

interface InlineComment extends Readonly<ReturnType<typeof commentMembers>> {
  readonly path: string
  readonly line: number
  readonly startLine: number | undefined
  readonly inReplyToId: number | undefined
  /** Who resolved the thread that this comment begins. */
  readonly resolvedBy: string | undefined
  /** Answers in this comment's thread. */
  reply(user: string, text: string): Promise<InlineComment>
  edit(user: string, text: string): Promise<void>
}

export function pullRequestControls(state: State, issue: PullRecord) {
  const { pull, repository } = issue

  const inlineControls = (comment: ReviewCommentRecord): InlineComment =>
    live(() => ({
      ...commentMembers(comment),
      path: comment.path,
      line: comment.line,
      startLine: comment.startLine,
      inReplyToId: comment.inReplyToId,
      resolvedBy: comment.resolvedBy,
      reply: (author: string, body: string) =>
        delivered(state, () => {
          const top = pull.reviewComments.find(({ id }) => id === comment.inReplyToId) ?? comment
          return inlineControls(found(reply(state, issue, top, { author, body })[0]))
        }),
      edit: (editor: string, body: string) =>
        delivered(state, () => editReviewComment(state, issue, comment, { editor, body })),
    }))

  const reviewControls = (review: ReviewRecord) => ({
    ...review,
    comments: pull.reviewComments.filter((each) => each.reviewId === review.id).map(inlineControls),
    edit: (editor: string, body: string) =>
      delivered(state, () => editReview(state, issue, review, { editor, body })),
  })

  async function merge(user: string, method: MergeMethod) {
    if (issue.closedAt) throw new Error(`#${issue.number} is closed. Reopen it to merge it.`)
    const sha = await pushMerge(issue, user, method)
    pull.draft = false
    pull.merge = { by: user, sha }
    setClosed(state, issue, user, true)
    return sha
  }

  return live(() => ({
    ...issueMembers(state, issue),
    head: pull.head.ref,
    headSha: pull.head.sha,
    base: pull.base.ref,
    draft: pull.draft,
    merged: pull.merge !== undefined,
    /** The paths it changes. */
    files: pull.changes.files.map((file) => file.filename),
    diff: pull.changes.diff,
    requestedReviewers: pull.requestedReviewers,
    get reviews() {
      return pull.reviews.map(reviewControls)
    },
    get reviewComments() {
      return pull.reviewComments.map(inlineControls)
    },
    review: (user: string, options: ReviewOptions) =>
      delivered(state, () => reviewControls(submitReview(state, issue, user, options))),
    markReady: (user: string) => delivered(state, () => markReady(state, issue, user)),
    /** Takes it out of draft and merges it. Resolves to the merge commit. */
    merge: (user: string, method: MergeMethod = 'merge') =>
      delivered(state, () => updateRefs(state, repository, user, () => merge(user, method))),
    reopen: (user: string) =>
      delivered(state, () => {
        setClosed(state, issue, user, false)
        return synchronize(state, issue, user)
      }),
  }))
}
