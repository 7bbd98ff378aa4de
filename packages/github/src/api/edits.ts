import { z } from 'zod'
import { graphql } from './graphql.ts'
import type { Api } from './make-api.ts'
import { time } from './objects.ts'

const MAX_NODES = 100

const RENAMES = `timelineItems(itemTypes: RENAMED_TITLE_EVENT, last: 1) {
  nodes { ... on RenamedTitleEvent { createdAt actor { login } } }
}`

const QUERY = `query Edits($ids: [ID!]!) {
  nodes(ids: $ids) {
    id
    ... on Comment { author { login } editor { login } lastEditedAt }
    ... on Issue { ${RENAMES} }
    ... on PullRequest { ${RENAMES} }
  }
}`

const actor = z.object({ login: z.string() }).nullish()

const node = z.object({
  id: z.string(),
  author: actor,
  editor: actor,
  lastEditedAt: time.nullish(),
  timelineItems: z.object({ nodes: z.array(z.object({ createdAt: time, actor })) }).optional(),
})

/** The latest change to a text or its title. */
export interface Edit {
  at: string
  /** False if somebody else made it, or was the last to change the text. */
  byAuthor: boolean
}

function editOf({ author, editor, lastEditedAt, timelineItems }: z.output<typeof node>) {
  const isAuthor = (who: z.output<typeof actor>) => Boolean(who && who.login === author?.login)
  const ownText = !lastEditedAt || isAuthor(editor)
  const [rename] = timelineItems?.nodes ?? []
  if (rename && rename.createdAt >= (lastEditedAt ?? '')) {
    return { at: rename.createdAt, byAuthor: ownText && isAuthor(rename.actor) }
  }
  return lastEditedAt ? { at: lastEditedAt, byAuthor: ownText } : null
}

/**
 * Who last changed these issues, comments or reviews, which the REST API does not tell. Null for
 * one that was never changed; no entry for one that GitHub cannot find. Ask after reading the
 * texts, so that no edit slips in between.
 */
export async function lastEdits(
  api: Api,
  repository: string,
  nodeIds: string[],
): Promise<Map<string, Edit | null>> {
  const edits = new Map<string, Edit | null>()
  for (let start = 0; start < nodeIds.length; start += MAX_NODES) {
    const ids = nodeIds.slice(start, start + MAX_NODES)
    const data = await graphql(api, repository, QUERY, { ids })
    for (const found of z.object({ nodes: z.array(node.nullable()) }).parse(data).nodes) {
      if (found) edits.set(found.id, editOf(found))
    }
  }
  return edits
}
