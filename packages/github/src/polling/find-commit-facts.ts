import type { Trigger } from '@remit/core'
import { z } from 'zod'
import { checkRunsPage, commitId, statusesPage, type Check } from '../api/checks.ts'
import * as objects from '../api/objects.ts'
import { unlessRefused } from '../api/refusal.ts'
import { ciFact, pushFact } from '../triggers/commit-facts.ts'
import type { Watch } from './watch.ts'

const reference = z.object({ object: z.object({ sha: commitId }) })

const openPull = z.object({
  user: objects.user.nullish(),
  base: z.object({ ref: z.string() }),
  head: z.object({ ref: z.string(), sha: commitId }),
})

/** A branch or commit may be gone by now, and an empty repository has none. */
const unlessMissing = <Value>(request: Promise<Value>) => unlessRefused(request, 404, 409, 422)

async function checksOn(watch: Watch, ref: string): Promise<Check[]> {
  const list = (path: string, page: z.ZodType<Check[]>) =>
    unlessMissing(watch.listIfPermitted(`/commits/{ref}/${path}`, { ref }, page))
  const runs = await list('check-runs', checkRunsPage)
  return [...(runs ?? []), ...((await list('status', statusesPage)) ?? [])]
}

/**
 * The checks on the default branch and on the open pull requests of the account `login`, and the
 * heads of those pull requests and of their bases.
 */
export async function findCommitFacts(
  watch: Watch,
  repository: objects.Repository & { default_branch: string },
  { since, login }: { since: string; login: string },
): Promise<Trigger[]> {
  const open = await watch.list('/pulls', { state: 'open' }, z.array(openPull))
  const ours = open.filter(({ user }) => user?.login.toLowerCase() === login.toLowerCase())
  const bases = new Set(ours.map(({ base }) => base.ref))
  const heads = ours.map(({ head }) => ({ branch: head.ref, commit: head.sha }))

  const pushed = [...heads]
  for (const branch of new Set([repository.default_branch, ...bases])) {
    const found = await unlessMissing(
      watch.get('/git/ref/{ref}', { ref: `heads/${branch}` }, reference),
    )
    if (!found) continue
    const head = { branch, commit: found.object.sha }
    if (bases.has(branch)) pushed.push(head)
    if (branch === repository.default_branch) heads.push(head)
  }

  const facts: Trigger[] = pushed.map((head) => pushFact(repository, head))
  for (const head of heads) {
    for (const check of await checksOn(watch, head.commit)) {
      const fact = ciFact(repository, head, check)
      if (fact && fact.occurredAt >= since) facts.push(fact)
    }
  }
  return facts
}
