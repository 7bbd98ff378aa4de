import { z } from 'zod'
import { requireWrite } from '../access.ts'
import { editIssue, setClosed } from '../actions/issues.ts'
import { changeBase, openPull, requestReviewers, synchronize } from '../actions/pulls.ts'
import { fileJson, pullJson, pullSummaryJson } from '../json/pulls.ts'
import { pullOf, pullsOf, repositoryOf, type Routes, writerOn } from './call.ts'
import { byState, byTime, page } from './lists.ts'

const text = { title: z.string(), body: z.string().optional(), base: z.string() }
const creation = z.object({ ...text, head: z.string(), draft: z.boolean().optional() })
const update = z.object({ ...text, state: z.enum(['open', 'closed']) }).partial()
const reviewRequest = z.object({ reviewers: z.array(z.string()) })

export const pullRoutes: Routes = {
  'GET /repos/{owner}/{repo}/pulls'(call) {
    const { head = '', base } = call.query
    // GitHub ignores a `head` that does not name the owner, and lists everything.
    const [owner = '', ref] = head.split(':')
    const matching = pullsOf(call).filter(({ pull }) => {
      const sameOwner = pull.head.repository.owner.toLowerCase() === owner.toLowerCase()
      return (!ref || (sameOwner && pull.head.ref === ref)) && (!base || pull.base.ref === base)
    })
    const pulls = byTime(call, byState(call, matching), 'desc')
    return page(call, pulls, (each) => pullSummaryJson(call.state, each))
  },

  async 'POST /repos/{owner}/{repo}/pulls'(call) {
    const { state, grant } = call
    const repository = repositoryOf(call)
    requireWrite(grant, repository, 'pull_requests')
    const issue = await openPull(state, repository, grant.login, creation.parse(call.body))
    return { status: 201, body: pullJson(state, issue) }
  },

  'GET /repos/{owner}/{repo}/pulls/{pull_number}'(call) {
    const issue = pullOf(call)
    if (!/vnd\.github(\.v3)?\.diff/.test(call.accept)) return { body: pullJson(call.state, issue) }
    const headers = { 'content-type': 'application/vnd.github.diff; charset=utf-8' }
    return { headers, body: issue.pull.changes.diff }
  },

  async 'PATCH /repos/{owner}/{repo}/pulls/{pull_number}'(call) {
    const issue = pullOf(call)
    const login = writerOn(call, issue)
    const { state, base, ...edit } = update.parse(call.body ?? {})
    editIssue(call.state, issue, login, edit)
    if (base && base !== issue.pull.base.ref) await changeBase(call.state, issue, login, base)
    if (state) setClosed(call.state, issue, login, state === 'closed')
    if (state === 'open') await synchronize(call.state, issue, login)
    return { body: pullJson(call.state, issue) }
  },

  'GET /repos/{owner}/{repo}/pulls/{pull_number}/files'(call) {
    const issue = pullOf(call)
    return page(call, issue.pull.changes.files, (file) => fileJson(call.state, issue, file))
  },

  'POST /repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers'(call) {
    const issue = pullOf(call)
    const { reviewers } = reviewRequest.parse(call.body)
    requestReviewers(call.state, issue, writerOn(call, issue), reviewers)
    return { status: 201, body: pullSummaryJson(call.state, issue) }
  },
}
