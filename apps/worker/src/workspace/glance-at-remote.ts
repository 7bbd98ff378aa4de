import { forgeOf, type Repository } from '@remit/core'
import type { Ticket } from '@remit/core/store'
import type { RunServices } from '../services.ts'
import { knownHeads, type KnownHeads } from './known-heads.ts'

/** The remote as the Forge described it when the Run began. */
export interface Glance {
  repository: Repository
  branches: Set<string>
  commits: KnownHeads | null
}

/**
 * Asks where the branches are that a Run most likely needs, in one round beside the check of its
 * authority. Null if there is no spare to name the default branch.
 */
export async function glanceAtRemote(
  { forges, slots, spares }: RunServices,
  { repository: name, origin, branch, inboxRead }: Ticket,
): Promise<Glance | null> {
  const defaultBranch = spares.branchOf(name)
  const forge = forgeOf(forges, name)
  if (!defaultBranch || origin.pullRequest !== null) return null
  // An agent that has read nothing has published nothing.
  const asked = inboxRead === 0 ? [defaultBranch] : [defaultBranch, branch]
  const [repository, commits] = await Promise.all([
    forge.repository(name),
    slots.mirrorOf(name).then((mirror) => knownHeads(forge, mirror, name, asked)),
  ])
  return { repository, branches: new Set([defaultBranch, branch]), commits }
}
