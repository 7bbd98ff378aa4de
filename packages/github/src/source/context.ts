import { removeInvisible, type Context, type Message, type Trigger } from '@remit/core'
import type { Api } from '../api/make-api.ts'
import { imagesIn } from '../markdown/images.ts'
import { markerType } from '../markdown/marker.ts'
import { addressOf } from '../triggers/place.ts'
import { discussion, type Post } from './discussion.ts'
import { entry, kindsAt, openingOf, present, readOpening, type Entry } from './entries.ts'
import { isOurs, type Standings } from './standings.ts'

const MAX_BYTES = 24_000
const MAX_OPENING_BYTES = 10_000
const MAX_POST_BYTES = 6000
const MAX_POSTS = 30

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
    ...(issue.closed_at && { closed: true }),
    ...(attachments.length > 0 && { attachments }),
  }
}
