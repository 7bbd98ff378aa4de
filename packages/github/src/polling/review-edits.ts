// Finds edits to reviews' summaries. REST gives no time for one, and has no list that shows it.
import type { Listener } from '@remit/core'
import { z } from 'zod'
import { graphqlResponse, newestFirst, type Api } from '../api/client.ts'
import { GRAPHQL } from '../api/connection.ts'
import * as objects from '../api/objects.ts'
import { reviewMessage } from '../triggers/triggers.ts'
import { SETTLE_MS } from './pace.ts'
import { triggersOfTexts, type ChangedText } from './texts.ts'

const options = { keepsReserve: true }

/** It costs one point. */
const REVIEW_EDITS_QUERY = `query ReviewEdits($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) {
    pullRequests(first: 50, orderBy: { field: UPDATED_AT, direction: DESC }) {
      nodes { number reviews(last: 50) { nodes { id submittedAt lastEditedAt } } }
    }
  }
}`

const review = z.object({
  id: z.string(),
  submittedAt: objects.time.nullable(),
  lastEditedAt: objects.time.nullable(),
})
const pull = z.object({ number: z.int(), reviews: z.object({ nodes: z.array(review) }) })
const answer = z.object({
  repository: z.object({ pullRequests: z.object({ nodes: z.array(pull) }) }),
})

interface Target {
  /** The Policy's name for it. */
  name: string
  repository: objects.Repository
  /** Older edits are ignored. */
  floorMs: number
  /** Where the first search starts. Later ones go on from the last. */
  startMs: number
}

/** Stores the edits since the last search, and resolves to what is left of GraphQL's limit. */
export async function storeReviewEdits(api: Api, listener: Listener, target: Target) {
  const { name, repository, floorMs, startMs } = target
  const key = `review-edits:${name}`
  const seenMs = z
    .number()
    .default(startMs)
    .parse(await listener.loadState(key))
  const since = new Date(Math.max(floorMs, seenMs - SETTLE_MS)).toISOString()

  const [owner, shortName] = repository.full_name.split('/')
  const variables = { owner, name: shortName }
  const response = await api.request(name, GRAPHQL, {
    query: REVIEW_EDITS_QUERY,
    variables,
    options,
  })
  const { data } = graphqlResponse.parse(response.data)
  const texts: ChangedText[] = []
  for (const { number, reviews } of answer.parse(data).repository.pullRequests.nodes) {
    const ids = reviews.nodes.filter((it) => isEditedSince(it, since)).map(({ id }) => id)
    if (ids.length > 0) texts.push(...(await readSummaries(api, target, number, ids)))
  }
  const triggers = await triggersOfTexts(api, name, texts, since)
  const found = [...triggers.values()].filter((it) => it !== null)
  if (found.length > 0) await listener.store(found)
  if (triggers.size === texts.length) await listener.saveState(key, response.serverTimeMs)
  return response.quota
}

/** A review can be edited while it is a draft, and submitting it then tells of all of it. */
const isEditedSince = ({ submittedAt, lastEditedAt }: z.output<typeof review>, since: string) =>
  submittedAt && lastEditedAt && lastEditedAt > submittedAt && lastEditedAt >= since

async function readSummaries(
  api: Api,
  { name, repository }: Target,
  number: number,
  nodeIds: string[],
): Promise<ChangedText[]> {
  const params = { number, options }
  const { data } = await api.request(name, 'GET /repos/{owner}/{repo}/issues/{number}', params)
  const { title, labels } = objects.issue.parse(data)
  const thread = { repository, number, title, labels, isPullRequest: true }
  const route = 'GET /repos/{owner}/{repo}/pulls/{number}/reviews'
  const reviews = await Array.fromAsync(newestFirst(api, name, route, params, objects.review))
  return reviews
    .filter(({ node_id }) => nodeIds.includes(node_id))
    .map((it) => ({
      nodeId: it.node_id,
      createdAt: null,
      transferredAt: '',
      triggerOf: ({ body = it.body } = {}) => reviewMessage(thread, { ...it, body }, true),
    }))
}
