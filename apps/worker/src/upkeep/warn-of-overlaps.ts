import { makeCache, type Remote } from '@remit/core'
import { postNotice, siblingsOf, type Ticket, type Upkeep } from '@remit/core/store'
import { hostGit } from '../mirror/host-git.ts'
import type { Mirror } from '../mirror/mirror.ts'
import { branchRef } from '../mirror/names.ts'
import { tryMerge } from '../mirror/try-merge.ts'
import { withScratch } from '../mirror/with-scratch.ts'
import type { WorkerServices } from '../services.ts'

const MAX_SIBLINGS = 50
const KEEP_PATHS_MS = 60 * 60_000

interface Side {
  ticket: Ticket
  upkeep: Pick<Upkeep, 'place' | 'head' | 'baseBranch'>
}

/** What a head changes hardly depends on how far its base has moved. Every sibling asks for it. */
const rememberedPaths = makeCache<Set<string>>(() => KEEP_PATHS_MS)

async function changedPaths({ dir }: Mirror, base: string, head: string): Promise<Set<string>> {
  const args = ['diff', '-z', '--name-only', '--no-renames', `${base}...${head}`]
  const { stdout } = await hostGit(dir, args)
  return new Set(stdout.toString().split('\0').slice(0, -1))
}

/** Says on both pull requests, once for each pair, that they cannot both be merged as they are. */
export async function warnOfOverlaps(
  { store }: WorkerServices,
  own: Side,
  { mirror, remote, base }: { mirror: Mirror; remote: Remote; base: string },
): Promise<void> {
  const siblings = await siblingsOf(store, own.ticket, own.upkeep.baseBranch, MAX_SIBLINGS)
  if (siblings.length === 0) return
  const ours = await changedPaths(mirror, base, own.upkeep.head)

  /** Goes by the head that was last seen. If a later one overlaps, its own look finds that. */
  async function isApart({ upkeep: { head, baseBranch } }: Side) {
    if (!mirror.hasFetched(head)) return false
    const key = `${mirror.dir} ${baseBranch} ${head}`
    return ours.isDisjointFrom(
      await rememberedPaths.get(key, () => changedPaths(mirror, base, head)),
    )
  }
  const suspects: Side[] = []
  for (const other of siblings) if (!(await isApart(other))) suspects.push(other)
  if (suspects.length === 0) return

  const refs = suspects.map(({ ticket }) => branchRef(ticket.branch))
  const heads = await mirror.fetch(remote, refs)
  await withScratch(mirror, async (git) => {
    for (const other of suspects) {
      const head = heads.get(branchRef(other.ticket.branch))
      // Where only one of them changes a file, a conflict there is with the base.
      const shared = head && ours.intersection(await changedPaths(mirror, base, head))
      if (!shared || shared.size === 0) continue
      const { conflicts } = await tryMerge(git, own.upkeep.head, head)
      const paths = conflicts.filter((path) => shared.has(path))
      if (paths.length === 0) continue
      await warn(own, other, paths)
      await warn(other, own, paths)
    }
  })

  async function warn({ ticket, upkeep }: Side, { ticket: other }: Side, paths: string[]) {
    const { pullRequest } = other
    if (!pullRequest) return
    await store.transaction((tx) =>
      postNotice(tx, {
        key: `overlap:${ticket.branch}:${other.branch}`,
        ticketId: ticket.id,
        place: upkeep.place,
        language: ticket.language,
        notice: { type: 'overlap', pullRequest, paths },
      }),
    )
  }
}
