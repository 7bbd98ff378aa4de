import { isMessage, type Place, type Policy, type Source } from '@remit/core'
import type { Api } from '../api/make-api.ts'
import { servedAs } from './served-as.ts'
import { makeStandings } from './standings.ts'

/** Lets an issue's follow-ups reach the repositories that the Policy links to the issue's own. */
export function withLinks(api: Api, source: Source): Source {
  const standings = makeStandings(api)

  /** A Ticket that starts on a pull request works on its branch, which no other repository has. */
  async function linkedFrom(place: Place, policy: Policy): Promise<string[]> {
    const served = place.pullRequest === null ? await servedAs(api, place, policy) : null
    return served === null ? [] : (policy.repositories[served]?.linked ?? [])
  }

  return {
    ...source,
    async read(trigger, policy) {
      const reading = await source.read(trigger, policy)
      if (!isMessage(trigger) || reading.standing !== 'authorised') return reading
      const linked = []
      for (const name of await linkedFrom(trigger.place, policy)) {
        // One that Remit cannot see must not keep this one's messages from being read.
        if ((await api.repositoryId(name)) === null) continue
        if ((await standings.of(name, trigger.sender, '')) === 'authorised') linked.push(name)
      }
      return linked.length > 0 ? { ...reading, linked } : reading
    },
    async isAuthorised(sender, place, policy, wanted) {
      if (wanted === undefined || !(await linkedFrom(place, policy)).includes(wanted)) {
        return source.isAuthorised(sender, place, policy, wanted)
      }
      return (
        (await source.isAuthorised(sender, place, policy)) && standings.mayWriteNow(wanted, sender)
      )
    },
  }
}
