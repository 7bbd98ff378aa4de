import examples from '@octokit/webhooks-examples' with { type: 'json' }
import { expect, test } from 'vitest'
import { eventTrigger } from './event-trigger.ts'

test("each of GitHub's example payloads is understood or ignored", () => {
  const understood = examples.flatMap(({ name, examples: payloads }) =>
    payloads
      .filter((payload) => eventTrigger(name, payload))
      .map(({ action }) => (action ? `${name}.${action}` : name)),
  )
  expect([...new Set(understood)].toSorted()).toMatchInlineSnapshot(`
    [
      "check_run.completed",
      "issue_comment.created",
      "issue_comment.edited",
      "issues.edited",
      "issues.labeled",
      "issues.opened",
      "pull_request.closed",
      "pull_request.labeled",
      "pull_request.opened",
      "pull_request_review.submitted",
      "pull_request_review_comment.created",
      "pull_request_review_comment.edited",
      "push",
      "status",
    ]
  `)
})
