import { setTimeout as sleep } from 'node:timers/promises'
import { prepareForAgent, stageTree, type Preparation } from '../prepare/prepare.ts'
import type { AgentSlot, Ahead } from '../slots/agent-slot.ts'
import { findGaps } from '../workspace/complete-checkout.ts'
import { mayHoldCredentials } from '../worktree/hide-credentials.ts'
import {
  createWorktree,
  emptySlot,
  refreshIndex,
  standByToTakeOver,
  type Checkout,
} from '../worktree/worktree.ts'

/** Git rereads every file that was written in the same second as the index. */
const RACY_MS = 1000

/** Does all that a Ticket needs and that is the same for any. `checkout` is of the default branch. */
export async function fillSpare(
  job: Preparation,
  slot: AgentSlot,
  checkout: Checkout,
): Promise<Ahead> {
  const { prepare, prepareFrom, reveal } = job.repository
  const { signal } = job
  const { offline } = slot
  await createWorktree(offline, checkout, signal)
  const settled = sleep(RACY_MS)
  await (await slot.agent).prime()

  let isPrepared = false
  if (prepare && prepareFrom) await stageTree(job, slot, { keep: true })
  else if (prepare) {
    isPrepared = !(await prepareForAgent(job, slot))
    if (!isPrepared) {
      // The Ticket tries for itself, and its agent is told what went wrong.
      await emptySlot(offline)
      await createWorktree(offline, checkout, signal)
    }
  }

  await settled
  await refreshIndex(offline)
  return {
    ...checkout,
    gaps: await findGaps(slot.mirror, checkout.commit),
    isPrepared,
    mayHoldCredentials:
      Boolean(prepare && !isPrepared) || (await mayHoldCredentials(offline, reveal)),
    takeOver: standByToTakeOver(offline, checkout, slot.dismissed),
  }
}
