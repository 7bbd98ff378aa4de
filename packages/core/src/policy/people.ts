import type { Actor } from '../mandates/mandate.ts'
import type { Policy } from './policy.ts'

/** The entry of `people` that an actor is. GitHub's identities are logins, and others are ids. */
function personOf({ people }: Policy, { sender, place, rule }: Actor) {
  if (rule !== undefined) return undefined
  // Whoever signed in to the panel from a chat keeps the id that they have there.
  return Object.entries(people).find(([, identities]) =>
    place.source === 'github'
      ? identities.github === sender.name.toLowerCase()
      : identities.feishu === sender.id,
  )
}

/** Whose daily cap an actor spends. A person's linked identities share one. */
export function accountOf(policy: Policy, actor: Actor): string {
  const [name] = personOf(policy, actor) ?? []
  return name === undefined ? actor.sender.id : `person:${name}`
}

/** An actor's name on GitHub, wherever they asked. A Rule has none, nor has an unlinked person. */
export function githubLogin(policy: Policy, actor: Actor) {
  if (actor.rule === undefined && actor.place.source === 'github') return actor.sender.name
  return personOf(policy, actor)?.[1].github
}
