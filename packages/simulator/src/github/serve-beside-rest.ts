import type { FastifyInstance } from 'fastify'
import { z } from 'zod'
import { canWrite } from './access.ts'
import { authenticate } from './authenticate.ts'
import { emit } from './emit.ts'
import { answerEdits, editsQuery } from './edits.ts'
import { nodeId } from './json/accounts.ts'
import { pullJson } from './json/pulls.ts'
import { LOG_PATH } from './routes/checks.ts'
import { isPull, type State } from './state.ts'

const setDraft = z.object({
  query: z.string().regex(/markPullRequestReadyForReview|convertPullRequestToDraft/),
  variables: z.object({ id: z.string() }),
})

/** What OpenAPI does not describe: the download of a job's log, and a little GraphQL. */
export function serveBesideRest(server: FastifyInstance, state: State): void {
  const repositories = () => [...state.repositories.values()]

  server.get<{ Params: { id: string } }>(`${LOG_PATH}/:id`, ({ params }, reply) => {
    const checks = repositories().flatMap((repository) => repository.checks)
    const check = checks.find(({ id }) => id === Number(params.id))
    if (!check) return reply.code(404).send()
    const time = check.createdAt.replace('Z', '.0000000Z')
    return reply.type('text/plain').send(check.log.replaceAll(/^/gm, `${time} `))
  })

  server.post('/graphql', ({ headers, body }) => {
    const grant = authenticate(state, headers.authorization)
    const edits = editsQuery.safeParse(body).data
    if (edits) return answerEdits(state, grant, edits.variables.ids)
    const {
      query,
      variables: { id },
    } = setDraft.parse(body)
    const issue = repositories()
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
    if (issue.pull.draft) {
      issue.pull.draft = false
      emit(state, 'pull_request.ready_for_review', issue.repository, grant.login, {
        number: issue.number,
        pull_request: pullJson(state, issue),
      })
    }
    return { data: { markPullRequestReadyForReview: { clientMutationId: null } } }
  })
}
