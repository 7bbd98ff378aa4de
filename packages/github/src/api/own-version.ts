// Finds what a text's author last wrote, when somebody else has edited it since.
import { PermanentError } from '@remit/core'
import { z } from 'zod'
import { graphql, type Api } from './client.ts'
import { time } from './objects.ts'
import type { SendOptions } from './connection.ts'

const RENAMES = `timelineItems(itemTypes: RENAMED_TITLE_EVENT, last: 20) {
  nodes { ... on RenamedTitleEvent { createdAt actor { login } previousTitle } }
}`

// The edits come newest first, and end with the original. Each `diff` is the whole text.
const HISTORY_QUERY = `query History($id: ID!) {
  node(id: $id) {
    ... on Comment {
      author { login }
      createdAt
      userContentEdits(first: 20) { totalCount nodes { editedAt deletedAt editor { login } diff } }
    }
    ... on Issue { ${RENAMES} }
    ... on PullRequest { ${RENAMES} }
  }
}`

const actor = z.object({ login: z.string() }).nullish()
const revision = z.object({
  editedAt: time,
  deletedAt: time.nullish(),
  editor: actor,
  diff: z.string().nullish(),
})
const rename = z.object({ createdAt: time, actor, previousTitle: z.string() })

const history = z.object({
  author: actor,
  createdAt: time,
  userContentEdits: z.object({ totalCount: z.int(), nodes: z.array(revision) }).nullish(),
  timelineItems: z.object({ nodes: z.array(rename) }).optional(),
})

export interface OwnVersion {
  /** Each is unset if it has not changed since. */
  body?: string
  title?: string
  /** Null if it is the original. */
  editedAt: string | null
}

/** Null if the history no longer has it. */
export async function ownVersion(api: Api, repository: string, id: string, options?: SendOptions) {
  try {
    const data = await graphql(api, repository, HISTORY_QUERY, { id }, options)
    const node = z.object({ node: history }).safeParse(data).data?.node
    return node ? ownVersionIn(node) : null
  } catch (error) {
    // One text that is gone or hidden must not stop the polling of its repository.
    if (error instanceof PermanentError) return null
    throw error
  }
}

function ownVersionIn(node: z.output<typeof history>): OwnVersion | null {
  const isAuthor = (who: z.output<typeof actor>) => Boolean(who && who.login === node.author?.login)
  const { totalCount = 0, nodes: revisions = [] } = node.userContentEdits ?? {}
  const index = revisions.findIndex(({ editor }) => isAuthor(editor))
  const own = revisions[index]
  if (totalCount > 0 && (!own || own.deletedAt)) return null
  const body = own && (own.diff ?? '')
  const bodyEditedAt = own && index < totalCount - 1 ? own.editedAt : null
  const writtenAt = bodyEditedAt ?? node.createdAt

  // A title that the author set above somebody else's text does not bring the old text back.
  const replacedAt = revisions[index - 1]?.editedAt
  const renames = (node.timelineItems?.nodes ?? []).filter((it) => it.createdAt >= writtenAt)
  const last = renames.findLastIndex(
    (it) => isAuthor(it.actor) && (!replacedAt || it.createdAt < replacedAt),
  )
  const title = renames[last + 1]?.previousTitle
  return { body, title, editedAt: renames[last]?.createdAt ?? bodyEditedAt }
}
