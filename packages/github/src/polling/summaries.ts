// One GraphQL query that tells, for many repositories, whether each is worth reading.
import { z } from 'zod'
import { graphqlResponse, type Api } from '../api/client.ts'
import { GRAPHQL } from '../api/connection.ts'
import { id, time, type Repository } from '../api/objects.ts'

/**
 * GitHub charges a point for each hundred lists, rounded to the nearest. A summary has two lists,
 * so a query for this many costs one point.
 */
export const MAX_SUMMARIES_PER_QUERY = 74

const LAST_UPDATED =
  '(first: 1, orderBy: { field: UPDATED_AT, direction: DESC }) { nodes { number updatedAt } }'

// Checks are left out: the list in `statusCheckRollup` is refused to fine-grained tokens, and its
// state stays the same when a second check fails.
const SUMMARY = `fragment Summary on Repository {
  databaseId
  nameWithOwner
  pushedAt
  defaultBranchRef { name target { oid } }
  issues${LAST_UPDATED}
  pullRequests${LAST_UPDATED}
}`

export function summariesQuery(names: string[]): string {
  const fields = names.map((fullName, index) => {
    const [owner, name] = fullName.split('/').map((part) => JSON.stringify(part))
    return `r${index}: repository(owner: ${owner}, name: ${name}) { ...Summary }`
  })
  return `query Summaries {\n${fields.join('\n')}\n}\n${SUMMARY}`
}

export interface Summary {
  repository: Repository & { default_branch: string }
  /** Changes with a push, and when an issue or pull request is updated in a later second. */
  version: string
  /** The time of the latest of those, by GitHub's clock. */
  changedAtMs: number
  /** That of its pull requests alone. 0 if it has none. */
  pullChangedAtMs: number
}

const lastUpdated = z.object({ nodes: z.array(z.object({ number: z.int(), updatedAt: time })) })

const summary = z
  .object({
    databaseId: id,
    nameWithOwner: z.string(),
    pushedAt: time.nullable(),
    defaultBranchRef: z
      .object({ name: z.string(), target: z.object({ oid: z.string() }) })
      .nullable(),
    issues: lastUpdated,
    pullRequests: lastUpdated,
  })
  .transform((node): Summary => {
    const updates = [...node.issues.nodes, ...node.pullRequests.nodes]
    const times = [node.pushedAt ?? [], updates.map(({ updatedAt }) => updatedAt)].flat()
    // An empty repository has no branch, so any name finds none.
    const default_branch = node.defaultBranchRef?.name ?? 'main'
    return {
      repository: { id: node.databaseId, full_name: node.nameWithOwner, default_branch },
      version: JSON.stringify([node.pushedAt, node.defaultBranchRef, updates]),
      changedAtMs: Math.max(0, ...times.map((each) => Date.parse(each))),
      pullChangedAtMs: Date.parse(node.pullRequests.nodes[0]?.updatedAt ?? '') || 0,
    }
  })

/** An App asks as the installation that has `via`. A summary is null if GitHub does not give all of it. */
export async function readSummaries(api: Api, via: string, names: string[]) {
  const { quota, serverTimeMs, ...response } = await api.request(via, GRAPHQL, {
    query: summariesQuery(names),
    options: { keepsReserve: true },
  })
  const { data, errors } = graphqlResponse.parse(response.data)
  const nodes = z.record(z.string(), z.unknown()).safeParse(data).data
  if (!nodes) throw new Error(`GitHub failed at a GraphQL request: ${errors[0]?.message}`)
  const failed = new Set(errors.map(({ path }) => path?.[0]))
  const summaries = names.map((_, index) =>
    failed.has(`r${index}`) ? null : (summary.safeParse(nodes[`r${index}`]).data ?? null),
  )
  const wasTooLarge = errors.some(({ type }) => type === 'RESOURCE_LIMITS_EXCEEDED')
  return { summaries, wasTooLarge, quota, skewMs: serverTimeMs - Date.now() }
}
