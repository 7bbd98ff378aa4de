import { makeCache, type Sender, type Standing } from '@remit/core'
import { z } from 'zod'
import type { Api } from '../api/make-api.ts'
import { user } from '../api/objects.ts'
import { unlessGone } from '../api/refusal.ts'
import { markerType } from '../markdown/marker.ts'
import { GHOST } from '../triggers/sender.ts'

const KEEP_GRANT_MS = 60_000
/** Someone who was refused is often given access, and asks again, within the minute. */
const KEEP_REFUSAL_MS = 3000

const collaborator = z.object({ permission: z.string(), user: user.nullish() })

export interface Standings {
  /** The standing of whoever wrote `text`. It may rest on a recent lookup. */
  of(repository: string, author: Sender, text: string): Promise<Standing>
  mayWriteNow(repository: string, sender: Sender): Promise<boolean>
}

/** A token may be a person's, whose own comments differ from Remit's only by the marker. */
export async function isOurs(api: Api, author: Sender, text: string): Promise<boolean> {
  const { login, slug } = await api.identity()
  const isOurAccount = author.name.toLowerCase() === login.toLowerCase()
  return isOurAccount && (slug !== null || markerType(text) !== null)
}

export function makeStandings(api: Api): Standings {
  const writers = makeCache<boolean>((granted) => (granted ? KEEP_GRANT_MS : KEEP_REFUSAL_MS))
  const keyOf = (repository: string, sender: Sender) => `${repository} ${sender.id}`

  async function lookUp(repository: string, sender: Sender) {
    if (sender.bot || sender.name === GHOST) return false
    const route = 'GET /repos/{owner}/{repo}/collaborators/{username}/permission'
    const answer = await unlessGone(api.request(repository, route, { username: sender.name }))
    if (!answer) {
      // Throws if it is the repository that we cannot see, which must not pass for a refusal.
      await api.knownRepository(repository)
      return false
    }
    const { permission, user } = collaborator.parse(answer.data)
    // A login that was given up may be somebody else's by now.
    return ['write', 'admin'].includes(permission) && (!user || user.id === sender.id)
  }

  const mayWrite = (repository: string, sender: Sender) =>
    writers.get(keyOf(repository, sender), () => lookUp(repository, sender))

  return {
    async of(repository, author, text) {
      if (await isOurs(api, author, text)) return 'self'
      if (author.bot) return 'bot'
      return (await mayWrite(repository, author)) ? 'authorised' : 'stranger'
    },
    mayWriteNow(repository, sender) {
      writers.forget(keyOf(repository, sender))
      return mayWrite(repository, sender)
    },
  }
}
