import { forgeOf, type Repository } from '@remit/core'
import type { Ticket } from '@remit/core/store'
import { branchRef } from '../mirror/names.ts'
import type { RunServices } from '../services.ts'

/** The remote as the Forge described it when the Run began. The mirror has every commit here. */
export interface Glance {
  repository: Repository
  branches: Set<string>
  /** By ref, for those of the branches that exist. */
  commits: Map<string, string>
}

/**
 * Asks where the branches are that a Run most likely needs, in one round beside the check of its
 * authority. Null if there is something to fetch after all, or no spare to name the default branch.
 */
export async function glanceAtRemote(
  { forges, slots, spares }: RunServices,
  { repository: name, origin, branch, inboxRead }: Ticket,
): Promise<Glance | null> {
  const defaultBranch = spares.branchOf(name)
  const forge = forgeOf(forges, name)
  if (!defaultBranch || !forge.branchHead || origin.pullRequest !== null) return null
  // An agent that has read nothing has published nothing.
  const asked = inboxRead === 0 ? [defaultBranch] : [defaultBranch, branch]
  const [mirror, repository, heads] = await Promise.all([
    slots.mirrorOf(name),
    forge.repository(name),
    Promise.all(asked.map(async (each) => [each, await forge.branchHead?.(name, each)] as const)),
  ])
  const commits = new Map(heads.flatMap(([each, head]) => (head ? [[branchRef(each), head]] : [])))
  if (!commits.values().every((commit) => mirror.hasFetched(commit))) return null
  return { repository, branches: new Set([defaultBranch, branch]), commits }
}
