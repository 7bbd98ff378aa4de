import { z } from 'zod'
import { reactionJson, REACTIONS } from '../json/issues.ts'
import { type CommentRecord, type IssueRecord, stamp } from '../state.ts'
import { type Call, commentOf, issueOf, reviewCommentOf, type Routes, writerOn } from './call.ts'

const reactionBody = z.object({ content: z.enum(REACTIONS) })

export const reactionRoutes: Routes = {
  'POST /repos/{owner}/{repo}/issues/{issue_number}/reactions': (call) =>
    react(call, issueOf(call)),
  'POST /repos/{owner}/{repo}/issues/comments/{comment_id}/reactions': (call) =>
    react(call, commentOf(call)),
  'POST /repos/{owner}/{repo}/pulls/comments/{comment_id}/reactions': (call) =>
    react(call, reviewCommentOf(call)),
}

function react(call: Call, subject: IssueRecord | CommentRecord) {
  const user = writerOn(call, 'issue' in subject ? subject.issue : subject)
  const { content } = reactionBody.parse(call.body)
  const earlier = subject.reactions.find((each) => each.user === user && each.content === content)
  if (earlier) return { status: 200, body: reactionJson(call.state, earlier) }
  const { id, createdAt } = stamp(call.state)
  const reaction = { id, user, content, createdAt }
  subject.reactions.push(reaction)
  return { status: 201, body: reactionJson(call.state, reaction) }
}
