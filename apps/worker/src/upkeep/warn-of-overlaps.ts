import type { Remote } from '@remit/core'
import { postNotice, siblingsOf, type Ticket, type Upkeep } from '@remit/core/store'
import type { Mirror } from '../mirror/mirror.ts'
import { tryMerge } from '../mirror/try-merge.ts'
import { withScratch, type Git } from '../mirror/with-scratch.ts'
import type { WorkerServices } from '../services.ts'

const MAX_SIBLINGS = 50

interface Side {
  ticket: Ticket
  upkeep: Pick<Upkeep, 'place' | 'head' | 'baseBranch'>
}

async function changedPaths(git: Git, base: string, head: string): Promise<Set<string>> {
  const { stdout } = await git(['diff', '-z', '--name-only', '--no-renames', `${base}...${head}`])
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
  const refOf = ({ ticket }: Side) => `refs/heads/${ticket.branch}`
  const heads = await mirror.fetch(remote, siblings.map(refOf))

  await withScratch(mirror, async (git) => {
    const ours = await changedPaths(git, base, own.upkeep.head)
    for (const other of siblings) {
      const head = heads.get(refOf(other))
      // Where only one of them changes a file, a conflict there is with the base.
      const shared = head && ours.intersection(await changedPaths(git, base, head))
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
