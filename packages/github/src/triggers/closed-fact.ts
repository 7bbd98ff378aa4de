import type { Fact, Trigger } from '@remit/core'
import type { Issue, User } from '../api/objects.ts'
import { placeIn, type Thread } from './place.ts'
import { senderOf } from './sender.ts'

export function closedFact(
  thread: Thread,
  issue: Issue & { merged_at?: string | null },
  closer: User | null | undefined,
): Trigger<Fact> {
  const place = placeIn(thread, { kind: 'body' }, issue.html_url)
  const occurredAt = issue.closed_at ?? issue.updated_at
  const merged = Boolean(issue.merged_at)
  return {
    // With the time, because what is reopened can be closed again.
    id: `${place.thread}:${merged ? 'merged' : 'closed'}:${occurredAt}`,
    place,
    sender: senderOf(closer),
    occurredAt,
    body: thread.isPullRequest
      ? { kind: 'fact', type: 'pull-request-closed', merged }
      : { kind: 'fact', type: 'issue-closed' },
  }
}
