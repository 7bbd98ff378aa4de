import { PermanentError } from '@remit/core'
import { z } from 'zod'
import { GRAPHQL } from '../api/connect.ts'
import { graphqlAnswer } from '../api/graphql.ts'
import type { Api } from '../api/make-api.ts'

/** Any other error, such as "Something went wrong while executing your query", may pass. */
const REFUSALS = ['FORBIDDEN', 'INSUFFICIENT_SCOPES', 'NOT_FOUND', 'UNPROCESSABLE']

const mutation = (name: string) =>
  `mutation ($id: ID!) { ${name}(input: { pullRequestId: $id }) { clientMutationId } }`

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
  const [error] = graphqlAnswer.parse(data).errors
  if (!error) return
  const wanted = draft ? 'a draft' : 'ready'
  const Failure = REFUSALS.includes(error.type ?? '') ? PermanentError : Error
  throw new Failure(`GitHub did not mark ${name}#${number} as ${wanted}: ${error.message}`)
}
