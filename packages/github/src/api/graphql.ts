import { z } from 'zod'
import { GRAPHQL } from './connect.ts'
import type { Api } from './make-api.ts'

export const graphqlAnswer = z.object({
  data: z.unknown().optional(),
  errors: z.array(z.object({ type: z.string().optional(), message: z.string() })).default([]),
})

/** GraphQL reports its failures with a 200. What it cannot find is null in the data it returns. */
export async function graphql(api: Api, repository: string, query: string, variables: object) {
  const response = await api.request(repository, GRAPHQL, { query, variables })
  const { data, errors } = graphqlAnswer.parse(response.data)
  const failure = errors.find(({ type }) => !data || type !== 'NOT_FOUND')
  if (failure) throw new Error(`GitHub failed at a GraphQL request: ${failure.message}`)
  return data
}
