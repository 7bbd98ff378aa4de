import type { PullRequest } from '@remit/core'
import type * as objects from '../api/objects.ts'
import { placeIn } from '../triggers/place.ts'

export function pullRequestOf(object: objects.PullRequest): PullRequest {
  const { number, html_url, state, merged_at, draft, base, head } = object
  const thread = { repository: base.repo, number, isPullRequest: true }
  return {
    number,
    url: html_url,
    state: merged_at ? 'merged' : state,
    draft,
    baseBranch: base.ref,
    headBranch: head.repo?.id === base.repo.id ? head.ref : null,
    headRef: `refs/pull/${number}/head`,
    headCommit: head.sha,
    place: placeIn(thread, { kind: 'body' }, html_url),
  }
}
