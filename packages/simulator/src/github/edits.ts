// The GraphQL queries about edits: who made the last, a text's history, and the edited reviews.
import { z } from 'zod'
import { canRead } from './access.ts'
import { nodeId } from './json/accounts.ts'
import { type Edit, type Grant, isPull, type IssueRecord, type State } from './state.ts'

export const editsQuery = z.object({
  query: z.string().includes('lastEditedAt'),
  variables: z.object({ ids: z.array(z.string()).max(100) }),
})

export const historyQuery = z.object({
  query: z.string().includes('userContentEdits'),
  variables: z.object({ id: z.string() }),
})

export const reviewEditsQuery = z.object({
  query: z.string().includes('query ReviewEdits'),
  variables: z.object({ owner: z.string(), name: z.string() }),
})

interface Text {
  author: string
  body: string | null
  createdAt: string
  edits?: Edit[]
  /** Only an issue or a pull request has them. */
  renames?: Edit[]
}

/** GraphQL names an App without the `[bot]` that REST adds. */
const actor = (login: string) => ({ login: login.replace(/\[bot\]$/, '') })

function textsOf(issue: IssueRecord): (readonly [string, Text])[] {
  const { pull, comments, renames = [] } = issue
  const ids = [nodeId('I', issue.id), ...(pull ? [nodeId('PR', pull.id)] : [])]
  const remarks = [...comments, ...(pull?.reviewComments ?? [])]
  return [
    ...ids.map((id) => [id, { ...issue, renames }] as const),
    ...remarks.map((it) => [nodeId('C', it.id), it] as const),
    ...(pull?.reviews ?? []).map(
      (it) => [nodeId('PRR', it.id), { ...it, createdAt: it.submittedAt }] as const,
    ),
  ]
}

function readableTexts(state: State, grant: Grant) {
  const readable = [...state.repositories.values()].filter((each) => canRead(grant, each))
  return new Map(readable.flatMap(({ issues }) => issues.flatMap(textsOf)))
}

const notFound = (id: string) => ({
  type: 'NOT_FOUND',
  message: `Could not resolve to a node with the global id of '${id}'`,
})

const renameJson = ({ at, by, from }: Edit) => ({
  createdAt: at,
  actor: actor(by),
  previousTitle: from,
})

export function answerEdits(state: State, grant: Grant, ids: string[]) {
  const known = readableTexts(state, grant)
  const nodes = ids.map((id) => {
    const text = known.get(id)
    if (!text) return null
    const edit = text.edits?.at(-1)
    return {
      id,
      author: actor(text.author),
      editor: edit ? actor(edit.by) : null,
      lastEditedAt: edit?.at ?? null,
      timelineItems: text.renames && { nodes: text.renames.slice(-1).map(renameJson) },
    }
  })
  const errors = ids.filter((id) => !known.has(id)).map(notFound)
  return errors.length > 0 ? { data: { nodes }, errors } : { data: { nodes } }
}

/**
 * The history is newest first, and each `diff` is the whole text. It is empty until the first edit,
 * and then has the original too: github.com/kurone-kito/idd-skill/issues/3126
 */
export function answerHistory(state: State, grant: Grant, id: string) {
  const text = readableTexts(state, grant).get(id)
  if (!text) return { data: { node: null }, errors: [notFound(id)] }
  const { author, body, createdAt, edits = [], renames } = text
  const versions = edits.length > 0 ? [{ by: author, at: createdAt }, ...edits] : []
  const nodes = versions.map(({ by, at }, index) => ({
    editedAt: at,
    deletedAt: null,
    editor: actor(by),
    diff: (edits[index]?.from ?? body) || null,
  }))
  const node = {
    author: actor(author),
    createdAt,
    userContentEdits: { totalCount: nodes.length, nodes: nodes.toReversed() },
    timelineItems: renames && { nodes: renames.map(renameJson) },
  }
  return { data: { node } }
}

export function answerReviewEdits(
  state: State,
  grant: Grant,
  { owner, name }: { owner: string; name: string },
) {
  const repository = state.repositories.get(`${owner}/${name}`.toLowerCase())
  if (!repository || !canRead(grant, repository)) {
    const message = `Could not resolve to a Repository with the name '${owner}/${name}'.`
    return { data: { repository: null }, errors: [{ type: 'NOT_FOUND', message }] }
  }
  const nodes = repository.issues.filter(isPull).map(({ number, pull }) => ({
    number,
    reviews: {
      nodes: pull.reviews.map(({ id, submittedAt, edits }) => ({
        id: nodeId('PRR', id),
        submittedAt,
        lastEditedAt: edits?.at(-1)?.at ?? null,
      })),
    },
  }))
  return { data: { repository: { pullRequests: { nodes } } } }
}
