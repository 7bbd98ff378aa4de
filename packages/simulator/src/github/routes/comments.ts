import { z } from 'zod'
import { addComment, deleteComment, editComment } from '../actions/comments.ts'
import { commentJson } from '../json/issues.ts'
import { commentOf, issueOf, repositoryOf, type Routes, writerOn } from './call.ts'
import { byTime, page } from './lists.ts'

export const commentText = z.object({ body: z.string() })

export const commentRoutes: Routes = {
  'GET /repos/{owner}/{repo}/issues/comments'(call) {
    const comments = repositoryOf(call).issues.flatMap((issue) => issue.comments)
    return page(call, byTime(call, comments), (each) => commentJson(call.state, each))
  },

  'GET /repos/{owner}/{repo}/issues/{issue_number}/comments': (call) =>
    page(call, byTime(call, issueOf(call).comments), (each) => commentJson(call.state, each)),

  'POST /repos/{owner}/{repo}/issues/{issue_number}/comments'(call) {
    const issue = issueOf(call)
    const { body } = commentText.parse(call.body)
    const comment = addComment(call.state, issue, writerOn(call, issue), body)
    return { status: 201, body: commentJson(call.state, comment) }
  },

  'GET /repos/{owner}/{repo}/issues/comments/{comment_id}': (call) => ({
    body: commentJson(call.state, commentOf(call)),
  }),

  'PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}'(call) {
    const comment = commentOf(call)
    const { body } = commentText.parse(call.body)
    editComment(call.state, comment, writerOn(call, comment.issue), body)
    return { body: commentJson(call.state, comment) }
  },

  'DELETE /repos/{owner}/{repo}/issues/comments/{comment_id}'(call) {
    const comment = commentOf(call)
    deleteComment(call.state, comment, writerOn(call, comment.issue))
    return { status: 204, body: undefined }
  },
}
