import { z } from 'zod'
import { canRead } from './access.ts'
import { nodeId } from './json/accounts.ts'
import type { Edit, Grant, IssueRecord, State } from './state.ts'

export const editsQuery = z.object({
  query: z.string().includes('lastEditedAt'),
  variables: z.object({ ids: z.array(z.string()).max(100) }),
})

/** GraphQL names an App without the `[bot]` that REST adds. */
const actor = (login: string) => ({ login: login.replace(/\[bot\]$/, '') })

const nodeJson = (id: string, { author, edit }: { author: string; edit?: Edit }) => ({
  id,
  author: actor(author),
  editor: edit ? actor(edit.by) : null,
  lastEditedAt: edit?.at ?? null,
})

function nodesOf(issue: IssueRecord) {
  const { pull, comments, rename } = issue
  const renames = rename ? [{ createdAt: rename.at, actor: actor(rename.by) }] : []
  const ids = [nodeId('I', issue.id), ...(pull ? [nodeId('PR', pull.id)] : [])]
  return [
    ...ids.map((id) => ({ ...nodeJson(id, issue), timelineItems: { nodes: renames } })),
    ...[...comments, ...(pull?.reviewComments ?? [])].map((it) => nodeJson(nodeId('C', it.id), it)),
    ...(pull?.reviews ?? []).map((review) => nodeJson(nodeId('PRR', review.id), review)),
  ]
}

/** Answers the GraphQL query for who last edited some texts. */
export function answerEdits(state: State, grant: Grant, ids: string[]) {
  const readable = [...state.repositories.values()].filter((each) => canRead(grant, each))
  const known = new Map(
    readable.flatMap(({ issues }) => issues.flatMap(nodesOf)).map((node) => [node.id, node]),
  )
  const errors = ids
    .filter((id) => !known.has(id))
    .map((id) => ({
      type: 'NOT_FOUND',
      message: `Could not resolve to a node with the global id of '${id}'`,
    }))
  const data = { nodes: ids.map((id) => known.get(id) ?? null) }
  return errors.length > 0 ? { data, errors } : { data }
}
