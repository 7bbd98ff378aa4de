import { PermanentError } from '@remit/core'
import { z } from 'zod'
import { GRAPHQL } from '../api/connect.ts'
import type { Api } from '../api/make-api.ts'

const mutation = (name: string) =>
  `mutation ($id: ID!) { ${name}(input: { pullRequestId: $id }) { clientMutationId } }`

const outcome = z.object({
  errors: z.array(z.object({ type: z.string().optional(), message: z.string() })).default([]),
})

/** REST cannot take a pull request into or out of draft. */
export async function setDraft(
  api: Api,
  name: string,
  number: number,
  draft: boolean,
): Promise<void> {
  const pull = await api.request(name, 'GET /repos/{owner}/{repo}/pulls/{number}', { number })
  const { node_id: id } = z.object({ node_id: z.string() }).parse(pull.data)
  const query = mutation(draft ? 'convertPullRequestToDraft' : 'markPullRequestReadyForReview')
  const { data } = await api.request(name, GRAPHQL, { query, variables: { id } })
  const [error] = outcome.parse(data).errors
  if (!error) return
  const message = `GitHub did not mark ${name}#${number} as ${draft ? 'a draft' : 'ready'}: ${error.message}`
  throw error.type === 'RATE_LIMITED' ? new Error(message) : new PermanentError(message)
}
