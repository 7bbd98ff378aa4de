import { nodeId, userJson } from './json/accounts.ts'
import { repositoryJson } from './json/repositories.ts'
import type { RepositoryRecord, State } from './state.ts'
import type { Delivery } from './webhooks.ts'

/** Every event the stand-in sends. After adding one, regenerate the schema extract. */
export const EVENTS = [
  'issues.opened',
  'issues.edited',
  'issues.labeled',
  'issues.closed',
  'issues.reopened',
  'issue_comment.created',
  'issue_comment.edited',
  'issue_comment.deleted',
  'pull_request.opened',
  'pull_request.edited',
  'pull_request.labeled',
  'pull_request.synchronize',
  'pull_request.review_requested',
  'pull_request.closed',
  'pull_request.reopened',
  'pull_request_review.submitted',
  'pull_request_review.edited',
  'pull_request_review_comment.created',
  'pull_request_review_comment.edited',
  'pull_request.ready_for_review',
  'push',
  'check_run.completed',
  'workflow_run.completed',
  'status',
] as const

export function emit(
  state: State,
  name: (typeof EVENTS)[number],
  repository: RepositoryRecord,
  sender: string,
  fields: object,
): Delivery | undefined {
  const id = repository.installationId
  if (id === undefined) return undefined
  const [event = name, action] = name.split('.')
  return state.webhooks.send(event, action, {
    action,
    repository: repositoryJson(state, repository),
    sender: userJson(state, sender),
    installation: state.webhooks.fromApp ? { id, node_id: nodeId('II', id) } : undefined,
    ...fields,
  })
}
