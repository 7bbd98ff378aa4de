import { removeInvisible, type Context, type Place } from '@remit/core'
import type { Api } from '../api/make-api.ts'
import { addressOf } from '../triggers/place.ts'
import { discussion, type Post } from './discussion.ts'
import { entry, kindsAt, openingOf, present, readOpening } from './entries.ts'
import type { Standings } from './standings.ts'

const MAX_POSTS_OF_A_KIND = 500
const MAX_POST_BYTES = 65_536

export async function transcript(
  api: Api,
  standings: Standings,
  place: Place,
  requestedAt: string,
): Promise<Context> {
  const address = addressOf(place)
  async function newest(kind: Post['kind']) {
    const posts: Post[] = []
    for await (const post of discussion(api, address, kind)) {
      if (posts.push(post) === MAX_POSTS_OF_A_KIND) break
    }
    return posts.toReversed()
  }
  const [issue, ...lists] = await Promise.all([
    readOpening(api, address, place.pullRequest !== null),
    ...kindsAt(place).map(newest),
  ])
  const posts = lists.flat().toSorted((a, b) => a.postedAt.localeCompare(b.postedAt))
  const entries = [openingOf(issue), ...posts].map((each) => entry(each, MAX_POST_BYTES))
  const messages = await present(api, standings, address.repository, entries, requestedAt)
  return { title: removeInvisible(issue.title), messages }
}
