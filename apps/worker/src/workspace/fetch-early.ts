import { forgeOf } from '@remit/core'
import type { Ticket } from '@remit/core/store'
import { branchRef } from '../mirror/names.ts'
import type { RunServices } from '../services.ts'

/** The remote's commits by ref, for those of these branches that it has. */
export interface Fetched {
  branches: Set<string>
  commits: Map<string, string>
}

/**
 * Fetches the branches that a Run will most likely need, beside the questions to the Forge that say
 * which it does need. Only for a repository that has a spare, and so was served a moment ago.
 */
export async function fetchEarly(
  { forges, slots, spares }: RunServices,
  { repository, origin, branch }: Ticket,
  signal: AbortSignal,
): Promise<Fetched | null> {
  const defaultBranch = spares.branchOf(repository)
  if (!defaultBranch || origin.pullRequest !== null) return null
  const branches = new Set([defaultBranch, branch])
  try {
    const [mirror, remote] = await Promise.all([
      slots.mirrorOf(repository),
      forgeOf(forges, repository).remote(repository),
    ])
    return { branches, commits: await mirror.fetch(remote, [...branches].map(branchRef), signal) }
  } catch {
    // The survey fetches for itself, with patience, and reports what is wrong.
    return null
  }
}
