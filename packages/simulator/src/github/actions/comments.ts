import { checkComment } from '../api-error.ts'
import { emit } from '../emit.ts'
import { commentJson, issueJson } from '../json/issues.ts'
import { type CommentRecord, type IssueRecord, stamp, type State, timestamp } from '../state.ts'

export function addComment(state: State, issue: IssueRecord, author: string, body: string) {
  checkComment('IssueComment', body)
  const comment: CommentRecord = { ...stamp(state), issue, author, body, reactions: [] }
  issue.comments.push(comment)
  announce(state, comment, author, 'created')
  return comment
}

export function editComment(state: State, comment: CommentRecord, editor: string, body: string) {
  announce(state, comment, editor, 'edited', rewrite(state, comment, editor, body))
}

export function deleteComment(state: State, comment: CommentRecord, login: string) {
  comment.issue.comments = comment.issue.comments.filter((each) => each !== comment)
  announce(state, comment, login, 'deleted')
}

/** Replaces a comment's text, and returns the `changes` of its event. */
export function rewrite(state: State, comment: CommentRecord, editor: string, body: string) {
  checkComment('IssueComment', body)
  const changes = { body: { from: comment.body } }
  comment.body = body
  comment.updatedAt = timestamp(state)
  comment.edits = [...(comment.edits ?? []), { by: editor, at: comment.updatedAt, ...changes.body }]
  return { changes }
}

function announce(
  state: State,
  comment: CommentRecord,
  sender: string,
  action: 'created' | 'edited' | 'deleted',
  fields: object = {},
) {
  const { issue } = comment
  issue.updatedAt = timestamp(state)
  comment.delivery = emit(state, `issue_comment.${action}`, issue.repository, sender, {
    issue: issueJson(state, issue),
    comment: commentJson(state, comment),
    ...fields,
  })
}
