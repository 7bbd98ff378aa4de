import { code, removeInvisible, type Context, type Place } from '@remit/core'
import { lastEdits } from '../api/edits.ts'
import type { Api } from '../api/make-api.ts'
import * as objects from '../api/objects.ts'
import { removeHidden } from '../markdown/remove-hidden.ts'
import { shorten } from '../markdown/shorten.ts'
import type { Address } from '../triggers/place.ts'
import { senderOf } from '../triggers/sender.ts'
import type { Post } from './discussion.ts'
import type { Standings } from './standings.ts'

const EDITED = '(Edited after the request was made.)'
const WITHHELD = '(Edited after the request was made, and so left out.)'

type Written = Pick<Post, 'author' | 'heading' | 'text' | 'nodeId' | 'updatedAt'>

/** A text of an issue or pull request, and as much of it as a model is shown. */
export type Entry = Written & { shown: string }

export function entry(written: Written, maxBytes: number): Entry {
  const text = [written.heading, removeHidden(written.text)].filter(Boolean).join('\n\n')
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes))
  return { ...written, shown: read < text.length ? shorten(text, read) : text }
}

export async function readOpening(
  api: Api,
  { repository, number }: Address,
  isPullRequest: boolean,
) {
  const route = `GET /repos/{owner}/{repo}/${isPullRequest ? 'pulls' : 'issues'}/{number}`
  const { data } = await api.request(repository, route, { number })
  if (!isPullRequest) return { ...objects.issue.parse(data), heading: null, headCommit: undefined }
  const { base, head, ...issue } = objects.pullRequest.parse(data)
  const from = code(head.ref) + (head.repo?.id === base.repo.id ? '' : ' in a fork')
  const heading = removeInvisible(`Pull request from ${from} into ${code(base.ref)}.`)
  return { ...issue, heading, headCommit: head.sha }
}

async function editedAfter(api: Api, repository: string, entries: Entry[], time: string) {
  const touched = entries.filter(({ text, updatedAt }) => text && (!updatedAt || updatedAt > time))
  const ids = touched.map(({ nodeId }) => nodeId)
  const edits = await lastEdits(api, repository, ids)
  return new Set(ids.filter((id) => (edits.get(id)?.at ?? '') > time))
}

export const kindsAt = ({ pullRequest }: Place): Post['kind'][] =>
  pullRequest === null ? ['comment'] : ['comment', 'review', 'inline-comment']

export const openingOf = (issue: Awaited<ReturnType<typeof readOpening>>): Written => ({
  author: senderOf(issue.user),
  heading: issue.heading,
  text: issue.body,
  nodeId: issue.node_id,
  updatedAt: issue.updated_at,
})

/** Gives each entry its author's standing, and sees to those edited since the request. */
export async function present(
  api: Api,
  standings: Standings,
  repository: string,
  all: Entry[],
  requestedAt: string,
): Promise<Context['messages']> {
  const entries = all.filter(({ shown }) => shown)
  const edited = await editedAfter(api, repository, entries, requestedAt)
  const messages = entries.map(async ({ author, text, shown, nodeId }) => {
    const standing = await standings.of(repository, author, text)
    // What a teammate pointed at must not be swapped for something else before it is read.
    const changed = standing === 'authorised' ? `${EDITED}\n\n${shown}` : WITHHELD
    return { author: author.name, standing, text: edited.has(nodeId) ? changed : shown }
  })
  return Promise.all(messages)
}
