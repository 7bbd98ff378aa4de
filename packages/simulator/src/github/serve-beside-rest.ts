import { setTimeout } from 'node:timers/promises'
import type { FastifyInstance } from 'fastify'
import { z } from 'zod'
import { canWrite } from './access.ts'
import { markReady } from './actions/pulls.ts'
import { ApiError } from './api-error.ts'
import { authenticate } from './authenticate.ts'
import { answerRollup, rollupQuery } from './check-rollup.ts'
import {
  answerEdits,
  answerHistory,
  answerReviewEdits,
  editsQuery,
  historyQuery,
  reviewEditsQuery,
} from './edits.ts'
import type { Faults } from './faults.ts'
import { nodeId } from './json/accounts.ts'
import { answerChanges, changesQuery } from './latest-changes.ts'
import { admit, allowanceOf, charge, connectionReads, pointsFor } from './rate-limits.ts'
import { answerThreads, threadsRequest } from './review-threads.ts'
import { LOG_PATH } from './routes/checks.ts'
import { answerProtection, protectionQuery } from './rules/protection-query.ts'
import type { LoggedRequest } from './serve-api.ts'
import { type Grant, isPull, nowMs, type State } from './state.ts'

export const GRAPHQL_ROUTE = 'POST /graphql'
export const GRAPHQL_QUERY_ROUTE = 'POST /graphql query'

const graphqlRequest = z.object({
  query: z.string(),
  variables: z.object({ ids: z.array(z.string()).optional() }).nullish(),
})

const setDraft = z.object({
  query: z.string().regex(/markPullRequestReadyForReview|convertPullRequestToDraft/),
  variables: z.object({ id: z.string() }),
})

/** What OpenAPI does not describe: the download of a job's log, and a little GraphQL. */
export function serveBesideRest(
  server: FastifyInstance,
  state: State,
  faults: Faults,
  requests: LoggedRequest[],
): void {
  const repositories = () => [...state.repositories.values()]

  server.get<{ Params: { id: string } }>(`${LOG_PATH}/:id`, ({ params }, reply) => {
    const checks = repositories().flatMap((repository) => repository.checks)
    const check = checks.find(({ id }) => id === Number(params.id))
    if (!check) return reply.code(404).send()
    const time = check.createdAt.replace('Z', '.0000000Z')
    return reply.type('text/plain').send(check.log.replaceAll(/^/gm, `${time} `))
  })

  server.post('/graphql', async ({ method, url: path, headers, body }, reply) => {
    const { query, variables } = graphqlRequest.parse(body)
    const isMutation = /^\s*mutation\b/.test(query)
    const route = isMutation ? GRAPHQL_ROUTE : GRAPHQL_QUERY_ROUTE
    const logged: LoggedRequest = { route, method, path, headers, body }
    requests.push(logged)
    reply.raw.once('close', () => (logged.status = reply.statusCode))
    const reads = connectionReads(query, variables?.ids?.length)
    const { latency } = state
    if (latency) await setTimeout(latency.requestMs + reads * latency.connectionMs)

    reply.header('date', new Date(nowMs(state)).toUTCString())
    const grant = authenticate(state, headers.authorization)
    logged.user = grant.login
    const allowance = allowanceOf(state, grant, 'graphql')
    try {
      reply.headers(charge(allowance, 0))
      admit(state, allowance, GRAPHQL_ROUTE, isMutation)
      reply.headers(charge(allowance, pointsFor(reads)))
      await faults.before(route, reply)
    } catch (error) {
      if (!(error instanceof ApiError)) throw error
      const { status, message } = error
      // As recorded in github.com/octokit/plugin-throttling.js/pull/848
      if (message.startsWith('API rate limit')) return { errors: [{ type: 'RATE_LIMIT', message }] }
      // GitHub's own failures have no `type`, and may come with a 200.
      return reply
        .code(status)
        .send(status === 200 ? { data: null, errors: [{ message }] } : error.body)
    }
    return answerGraphql(state, grant, body)
  })
}

function answerGraphql(state: State, grant: Grant, body: unknown) {
  const changes = changesQuery.safeParse(body).data
  if (changes) return answerChanges(state, grant, changes.query)
  const edits = editsQuery.safeParse(body).data
  if (edits) return answerEdits(state, grant, edits.variables.ids)
  const history = historyQuery.safeParse(body).data
  if (history) return answerHistory(state, grant, history.variables.id)
  const reviewEdits = reviewEditsQuery.safeParse(body).data
  if (reviewEdits) return answerReviewEdits(state, grant, reviewEdits.variables)
  const protection = protectionQuery.safeParse(body).data
  if (protection) return answerProtection(state, grant, protection.variables)
  const rollup = rollupQuery.safeParse(body).data
  if (rollup) return answerRollup(state, grant, rollup.variables)
  const threads = threadsRequest.safeParse(body).data
  if (threads) return answerThreads(state, grant, threads)
  const {
    query,
    variables: { id },
  } = setDraft.parse(body)
  const issue = [...state.repositories.values()]
    .flatMap(({ issues }) => issues.filter(isPull))
    .find(({ pull }) => nodeId('PR', pull.id) === id)
  if (!issue || !canWrite(grant, issue.repository, 'pull_requests')) {
    const message = `Could not resolve to a node with the global id of '${id}'`
    return { data: null, errors: [{ type: 'NOT_FOUND', message }] }
  }
  if (query.includes('convertPullRequestToDraft')) {
    issue.pull.draft = true
    return { data: { convertPullRequestToDraft: { clientMutationId: null } } }
  }
  markReady(state, issue, grant.login)
  return { data: { markPullRequestReadyForReview: { clientMutationId: null } } }
}
