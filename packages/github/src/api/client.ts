// The API client for each repository.
import { makeCache, PermanentError } from '@remit/core'
import { z } from 'zod'
import type { GitHubSettings } from '../settings.ts'
import { GRAPHQL, type RequestParams, type SendOptions } from './connection.ts'
import { credentialFor, type Credential } from './credentials.ts'
import { unlessGone } from './errors.ts'
import { reference, repositoryDetails, time, type RepositoryDetails } from './objects.ts'

const REPOSITORY_TTL_MS = 60_000
const REPOSITORY_ID_TTL_MS = 10 * 60_000
const MAX_NODES_PER_QUERY = 100

export interface Api extends Credential {
  /** Never cached, because the default branch decides what may be pushed. */
  repository(name: string): Promise<RepositoryDetails>
  /** At most a minute old. */
  cachedRepository(name: string): Promise<RepositoryDetails>
  /** The id of the repository that has or had this name. Null if there is none. */
  repositoryId(name: string): Promise<string | null>
}

/** Bad credentials throw at the first request, not here. */
export function makeApi(settings: GitHubSettings): Api {
  let made: Credential | undefined
  const credential = () => (made ??= credentialFor(settings))
  const repositories = makeCache<RepositoryDetails>(() => REPOSITORY_TTL_MS)
  const ids = makeCache<string | null>((id) => (id ? REPOSITORY_ID_TTL_MS : REPOSITORY_TTL_MS))
  const api: Api = {
    identity: async () => credential().identity(),
    request: async (...call) => credential().request(...call),
    permissions: async (name) => credential().permissions(name),
    gitToken: async (...call) => credential().gitToken(...call),
    repository(name) {
      repositories.forget(name)
      return api.cachedRepository(name)
    },
    cachedRepository: (name) =>
      repositories.get(name, async () =>
        repositoryDetails.parse((await api.request(name, 'GET /repos/{owner}/{repo}')).data),
      ),
    repositoryId: (name) =>
      ids.get(name, async () => {
        try {
          return (await api.cachedRepository(name)).id
        } catch (error) {
          if (error instanceof PermanentError) return null
          throw error
        }
      }),
  }
  return api
}

/** Reads backwards through a list that GitHub serves oldest first. Pages are fetched as needed. */
export async function* newestFirst<Item>(
  api: Api,
  repository: string,
  route: string,
  params: RequestParams,
  item: z.ZodType<Item>,
): AsyncGenerator<Item> {
  const read = (page: number) => api.request(repository, route, { ...params, per_page: 100, page })
  const first = await read(1)
  for (let page = first.lastPage ?? 1; page >= 1; page--) {
    const { data } = page === 1 ? first : await read(page)
    yield* z.array(item).parse(data).toReversed()
  }
}

/** Null if there is no such branch. */
export async function branchHead(api: Api, repository: string, branch: string) {
  const route = 'GET /repos/{owner}/{repo}/git/ref/{ref}'
  const response = await unlessGone(api.request(repository, route, { ref: `heads/${branch}` }))
  return response && reference.parse(response.data).object.sha
}

/** GraphQL reports errors with status 200. */
export const graphqlResponse = z.object({
  data: z.unknown().optional(),
  errors: z
    .array(
      z.object({
        type: z.string().optional(),
        message: z.string(),
        path: z.array(z.unknown()).nullish(),
      }),
    )
    .default([]),
})

/** GraphQL errors that a retry cannot fix. Others, such as "Something went wrong", may pass. */
const PERMANENT_ERRORS = ['FORBIDDEN', 'INSUFFICIENT_SCOPES', 'NOT_FOUND', 'UNPROCESSABLE']

/** Returns the answer's `data`, and throws on any error in it. */
export async function graphql(
  api: Api,
  repository: string,
  query: string,
  variables: object,
  options?: SendOptions,
) {
  const response = await api.request(repository, GRAPHQL, { query, variables, options })
  const { data, errors } = graphqlResponse.parse(response.data)
  const [error] = errors
  if (!error) return data
  const Failure = PERMANENT_ERRORS.includes(error.type ?? '') ? PermanentError : Error
  throw new Failure(`GitHub refused a GraphQL request in ${repository}: ${error.message}`)
}

const RENAMES = `timelineItems(itemTypes: RENAMED_TITLE_EVENT, last: 1) {
  nodes { ... on RenamedTitleEvent { createdAt actor { login } } }
}`

const EDITS_QUERY = `query Edits($ids: [ID!]!) {
  nodes(ids: $ids) {
    id
    ... on Comment { author { login } editor { login } lastEditedAt }
    ... on Issue { ${RENAMES} }
    ... on PullRequest { ${RENAMES} }
  }
}`

const actor = z.object({ login: z.string() }).nullish()

const editedNode = z.object({
  id: z.string(),
  author: actor,
  editor: actor,
  lastEditedAt: time.nullish(),
  timelineItems: z.object({ nodes: z.array(z.object({ createdAt: time, actor })) }).optional(),
})

/** The latest change to a text or its title. */
export interface Edit {
  at: string
  /** False if somebody else made this change, or the last change to the text. */
  byAuthor: boolean
}

/**
 * Who last edited these issues, comments or reviews, which only GraphQL tells. The value is null if
 * one was never edited, and absent if GitHub cannot find it. Call this after reading the texts, so
 * that an edit between the two calls is noticed.
 */
export async function lastEdits(
  api: Api,
  repository: string,
  nodeIds: string[],
  options?: SendOptions,
): Promise<Map<string, Edit | null>> {
  const edits = new Map<string, Edit | null>()
  for (let start = 0; start < nodeIds.length; start += MAX_NODES_PER_QUERY) {
    const variables = { ids: nodeIds.slice(start, start + MAX_NODES_PER_QUERY) }
    const response = await api.request(repository, GRAPHQL, {
      query: EDITS_QUERY,
      variables,
      options,
    })
    const { data, errors } = graphqlResponse.parse(response.data)
    const failure = errors.find(({ type }) => !data || type !== 'NOT_FOUND')
    if (failure) throw new Error(`GitHub failed at a GraphQL request: ${failure.message}`)
    for (const node of z.object({ nodes: z.array(editedNode.nullable()) }).parse(data).nodes) {
      if (node) edits.set(node.id, editOf(node))
    }
  }
  return edits
}

function editOf({ author, editor, lastEditedAt, timelineItems }: z.output<typeof editedNode>) {
  const isAuthor = (who: z.output<typeof actor>) => Boolean(who && who.login === author?.login)
  const isOwnText = !lastEditedAt || isAuthor(editor)
  const [rename] = timelineItems?.nodes ?? []
  if (rename && rename.createdAt >= (lastEditedAt ?? '')) {
    return { at: rename.createdAt, byAuthor: isOwnText && isAuthor(rename.actor) }
  }
  return lastEditedAt ? { at: lastEditedAt, byAuthor: isOwnText } : null
}
