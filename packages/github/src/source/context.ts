import {
  code,
  removeInvisible,
  type Context,
  type Message,
  type Place,
  type Trigger,
} from '@remit/core'
import { lastEdits } from '../api/edits.ts'
import type { Api } from '../api/make-api.ts'
import * as objects from '../api/objects.ts'
import { imagesIn } from '../markdown/images.ts'
import { markerType } from '../markdown/marker.ts'
import { removeHidden } from '../markdown/remove-hidden.ts'
import { shorten } from '../markdown/shorten.ts'
import { addressOf, type Address } from '../triggers/place.ts'
import { senderOf } from '../triggers/sender.ts'
import { discussion, type Post } from './discussion.ts'
import { isOurs, type Standings } from './standings.ts'

const MAX_BYTES = 24_000
const MAX_OPENING_BYTES = 10_000
const MAX_POST_BYTES = 6000
const MAX_POSTS = 30

const EDITED = '(Edited after the request was made.)'
const WITHHELD = '(Edited after the request was made, and so left out.)'

type Written = Pick<Post, 'author' | 'heading' | 'text' | 'nodeId' | 'updatedAt'>

type Entry = Written & { shown: string }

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

async function postsBefore(api: Api, { place, occurredAt }: Trigger, kind: Post['kind']) {
  const address = addressOf(place)
  const { subject } = address
  const posts: Post[] = []
  for await (const post of discussion(api, address, kind)) {
    // Times are in whole seconds. Within the message's own second, ids give the order.
    const isNotEarlier =
      subject.kind === kind &&
      (post.id === subject.id ||
        (post.postedAt === occurredAt && BigInt(post.id) > BigInt(subject.id)))
    const isPart = subject.kind === 'review' && post.reviewId === subject.id
    if (isNotEarlier || isPart || post.postedAt > occurredAt) continue
    if (markerType(post.text) === 'status' && (await isOurs(api, post.author, post.text))) continue
    if (posts.push(post) === MAX_POSTS) break
  }
  return posts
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

export async function context(
  api: Api,
  standings: Standings,
  trigger: Trigger<Message>,
): Promise<Context> {
  const address = addressOf(trigger.place)
  const isPullRequest = trigger.place.pullRequest !== null
  const [issue, ...lists] = await Promise.all([
    readOpening(api, address, isPullRequest),
    ...kindsAt(trigger.place).map((kind) => postsBefore(api, trigger, kind)),
  ])

  const text = address.subject.kind === 'body' ? '' : issue.body
  const opening = entry({ ...openingOf(issue), text }, MAX_OPENING_BYTES)
  const newest = lists.flat().toSorted((a, b) => b.postedAt.localeCompare(a.postedAt))
  const recent: Entry[] = []
  let bytes = Buffer.byteLength(opening.shown)
  for (const post of newest.slice(0, MAX_POSTS)) {
    const next = entry(post, MAX_POST_BYTES)
    bytes += Buffer.byteLength(next.shown)
    if (bytes > MAX_BYTES) break
    recent.unshift(next)
  }

  const entries = [opening, ...recent]
  const messages = await present(api, standings, address.repository, entries, trigger.occurredAt)
  const title = removeInvisible(trigger.body.title ?? issue.title)
  const attachments = [
    ...(trigger.body.attachments ?? []),
    // Those of the issue itself, and of the newest comments, unless they were swapped since.
    ...[opening, ...recent.toReversed()]
      .filter(({ shown }) => shown && messages.some((message) => message.text.endsWith(shown)))
      .flatMap((each) => imagesIn(each.text, address.repository)),
  ]
  return {
    title,
    messages,
    headCommit: issue.headCommit,
    ...(attachments.length > 0 && { attachments }),
  }
}
