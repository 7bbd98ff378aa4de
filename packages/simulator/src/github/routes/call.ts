import { canRead, requireWrite } from '../access.ts'
import { found } from '../api-error.ts'
import { type Grant, type IssueRecord, isPull, type State } from '../state.ts'

/** One authenticated API request. */
export interface Call {
  state: State
  grant: Grant
  url: URL
  params: Record<string, string>
  query: Record<string, string>
  accept: string
  body: unknown
}

export interface Answer {
  status?: number
  headers?: Record<string, string>
  body?: unknown
}

/** Handlers by OpenAPI operation. They refuse by throwing an `ApiError` or a `ZodError`. */
export type Routes = Record<string, (call: Call) => Answer | Promise<Answer>>

/** A repository that the caller may not see does not exist. */
export function repositoryOf({ state, params, grant }: Call) {
  const repository = state.repositories.get(`${params.owner}/${params.repo}`.toLowerCase())
  return found(repository && canRead(grant, repository) ? repository : undefined)
}

export function issueOf(call: Call) {
  const number = Number(call.params.issue_number)
  return found(repositoryOf(call).issues.find((issue) => issue.number === number))
}

export function pullOf(call: Call) {
  const number = Number(call.params.pull_number)
  return found(pullsOf(call).find((issue) => issue.number === number))
}

export function pullsOf(call: Call) {
  return repositoryOf(call).issues.filter(isPull)
}

export function commentOf(call: Call) {
  const comments = repositoryOf(call).issues.flatMap((issue) => issue.comments)
  return found(comments.find(({ id }) => id === Number(call.params.comment_id)))
}

export function reviewCommentOf(call: Call, pulls = pullsOf(call)) {
  const comments = pulls.flatMap(({ pull }) => pull.reviewComments)
  return found(comments.find(({ id }) => id === Number(call.params.comment_id)))
}

/** The caller's login, if it may write on this issue or pull request. */
export function writerOn({ grant }: Call, issue: IssueRecord): string {
  requireWrite(grant, issue.repository, issue.pull ? 'pull_requests' : 'issues')
  return grant.login
}
