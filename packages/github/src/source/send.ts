import { wordNotice, type Envelope, type Json, type Policy } from '@remit/core'
import { z } from 'zod'
import type { Api } from '../api/make-api.ts'
import { id, type InlineComment } from '../api/objects.ts'
import { unlessGone } from '../api/refusal.ts'
import { hasMarker, markedBody, type Marker } from '../markdown/marker.ts'
import { tame } from '../markdown/tame.ts'
import { addressOf, type Address } from '../triggers/place.ts'
import { discussion } from './discussion.ts'
import { mentionOf } from './names.ts'
import { postReview } from './post-review.ts'
import { fetchReview, inlineSubject, loneComment, type WholeReview } from './review.ts'
import { isOurs } from './standings.ts'

const receiptSchema = z.object({ kind: z.enum(['comment', 'inline-comment']), id: z.string() })

type Receipt = z.output<typeof receiptSchema>

const ISSUE = '/repos/{owner}/{repo}/issues/{number}'
const COMMENT = {
  comment: '/repos/{owner}/{repo}/issues/comments/{id}',
  'inline-comment': '/repos/{owner}/{repo}/pulls/comments/{id}',
}

/**
 * A review takes neither reaction nor reply, so one of its inline comments stands in for it where
 * `choose` finds one.
 */
async function narrow(
  api: Api,
  address: Address,
  choose: (review: WholeReview) => InlineComment | undefined,
): Promise<Address> {
  if (address.subject.kind !== 'review') return address
  const review = await fetchReview(api, address, address.subject.id)
  const comment = review && choose(review)
  return comment ? { ...address, subject: inlineSubject(comment) } : address
}

/** A deleted message needs no reaction. */
async function react(api: Api, address: Address) {
  const { repository, number, subject } = await narrow(api, address, ({ comments }) => comments[0])
  if (subject.kind === 'review') return
  const [path, target] =
    'id' in subject ? [COMMENT[subject.kind], { id: subject.id }] : [ISSUE, { number }]
  const route = `POST ${path}/reactions`
  await unlessGone(api.request(repository, route, { ...target, content: 'eyes' }))
}

/** Answers an inline comment in its thread, or in the conversation if that thread is gone. */
async function post(api: Api, address: Address, body: string): Promise<Receipt> {
  const { repository, number, subject } = address
  const route = 'POST /repos/{owner}/{repo}/pulls/{number}/comments/{id}/replies'
  const reply =
    subject.kind === 'inline-comment' &&
    (await unlessGone(api.request(repository, route, { number, id: subject.rootId, body })))
  const { data } =
    reply || (await api.request(repository, `POST ${ISSUE}/comments`, { number, body }))
  return { kind: reply ? 'inline-comment' : 'comment', ...z.object({ id }).parse(data) }
}

async function findPosted(api: Api, address: Address, marker: Marker): Promise<Receipt | null> {
  const kinds: Receipt['kind'][] =
    address.subject.kind === 'inline-comment' ? ['inline-comment', 'comment'] : ['comment']
  for (const kind of kinds) {
    for await (const { id, author, text } of discussion(api, address, kind)) {
      if (hasMarker(text, marker) && (await isOurs(api, author, text))) return { kind, id }
    }
  }
  return null
}

export async function send(api: Api, envelope: Envelope, policy: Policy): Promise<Json> {
  const { key, firstAttempt, place, language, notice, replaces, assertHeld } = envelope
  const address = addressOf(place)
  if (notice.type === 'acknowledged') {
    await react(api, address)
    return null
  }

  const marker = { type: notice.type, key }
  const mention = await mentionOf(api, policy)
  const voice = { language, mention, tame }
  if (notice.type === 'review' && place.pullRequest !== null) {
    await postReview(api, address, notice, { marker, firstAttempt, assertHeld, voice })
    return null
  }
  const body = markedBody(wordNotice(notice, voice), marker)
  const edit = ({ kind, id }: Receipt) =>
    unlessGone(api.request(address.repository, `PATCH ${COMMENT[kind]}`, { id, body }))

  const previous = receiptSchema.nullable().parse(replaces)
  if (previous && (await edit(previous))) return previous
  const target = await narrow(api, address, loneComment)
  const posted = firstAttempt ? null : await findPosted(api, target, marker)
  // A status may have moved on since the attempt that got through.
  if (posted && (notice.type !== 'status' || (await edit(posted)))) return posted
  assertHeld?.()
  return post(api, target, body)
}
