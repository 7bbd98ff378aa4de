import type { Actor } from '../mandates/mandate.ts'
import type { Policy } from './policy.ts'

/** An actor's name on GitHub, wherever they asked. A Rule has none, nor has an unlinked person. */
export function githubLogin({ people }: Policy, { sender, place, rule }: Actor) {
  if (rule !== undefined) return undefined
  if (place.source === 'github') return sender.name
  return Object.values(people).find(({ feishu }) => feishu === sender.id)?.github
}
