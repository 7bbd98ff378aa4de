import { createHash } from 'node:crypto'
import type { RepositoryPolicy } from '@remit/core'
import type { Run } from '../runs/run.ts'
import type { RunServices } from '../services.ts'
import type { Slot } from '../slots/slots.ts'
import { runCommand, type Failure } from '../workspace/run-command.ts'
import { ignoreUntracked, withoutTraces } from '../worktree/without-traces.ts'
import { copyTree, graftTree, packInputs, unpackInputs } from './move-tree.ts'

export interface Preparation extends Pick<RunServices, 'slots' | 'trees' | 'secrets'> {
  name: string
  repository: RepositoryPolicy
  signal: AbortSignal
}

export interface Keeping {
  /** Only for a worktree that is the default branch's head and nothing else. */
  keep: boolean
}

export const preparationOf = (run: Run): Preparation => ({ ...run, name: run.ticket.repository })

/** Gives a worktree what the repository's `prepare` makes. Null if it passes, or there is none. */
export async function prepare(
  job: Preparation,
  slot: Slot,
  keeping: Keeping = { keep: false },
): Promise<Failure | null> {
  const { prepare: command, prepareFrom } = job.repository
  if (!command) return null
  if (!prepareFrom) return runCommand(job, slot, command, job.signal)
  const failure = await stageTree(job, slot, keeping)
  await graftTree(slot.offline, job.signal)
  return failure
}

/** As `prepare`, so that nothing it makes counts as the agent's change. */
export async function prepareForAgent(job: Preparation, slot: Slot, keeping?: Keeping) {
  if (!job.repository.prepare) return null
  if (!job.repository.prepareFrom) return withoutTraces(slot.offline, () => prepare(job, slot))
  const failure = await prepare(job, slot, keeping)
  await ignoreUntracked(slot.offline)
  return failure
}

/**
 * Puts what `prepare` makes of the `prepareFrom` files beside the worktree. It is run in a slot that
 * holds no other file, so a tree made from the same bytes is as good as running it again.
 */
export async function stageTree(job: Preparation, slot: Slot, { keep }: Keeping) {
  const { slots, trees, name, repository, signal } = job
  const { prepare: command, prepareFrom } = repository
  if (!command || !prepareFrom) return null
  const inputs = await packInputs(slot.offline, prepareFrom, signal)
  const key = createHash('sha256').update(JSON.stringify(repository)).update(inputs).digest('hex')
  if (slot.staged === key) return null

  using held = new DisposableStack()
  let source = held.use(trees.borrow(name, key))?.slot
  let failure: Failure | null = null
  if (!source) {
    using own = new DisposableStack()
    source = own.use(await slots.open(name, repository))
    await unpackInputs(source.offline, inputs, signal)
    failure = await runCommand(job, source, command, signal)
    const disposal = own.move()
    held.use(keep && !failure ? trees.keep(name, key, repository, source) : disposal)
  }
  for (const host of source.blocked) slot.blocked.add(host)
  await copyTree(source.offline, slot.offline, signal)
  slot.staged = failure ? undefined : key
  return failure
}
