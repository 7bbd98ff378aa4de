import type { Forge } from '@remit/core'
import type { Mirror } from '../mirror/mirror.ts'
import { branchRef } from '../mirror/names.ts'

/** Commits by ref, for those of the branches that exist. The mirror has them all. */
export type KnownHeads = Map<string, string>

/** Asks the Forge, which is far quicker than git's fetch. Null if there is something to fetch. */
export async function knownHeads(
  forge: Forge,
  mirror: Mirror,
  repository: string,
  branches: string[],
): Promise<KnownHeads | null> {
  if (!forge.branchHead || mirror.isEmpty()) return null
  const heads = await Promise.all(
    branches.map(async (each) => [each, await forge.branchHead?.(repository, each)] as const),
  )
  const commits = new Map(heads.flatMap(([each, head]) => (head ? [[branchRef(each), head]] : [])))
  return commits.values().every((commit) => mirror.hasFetched(commit)) ? commits : null
}
