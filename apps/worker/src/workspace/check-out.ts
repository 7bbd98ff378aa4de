import { isDeepStrictEqual } from 'node:util'
import type { Gap } from '@remit/core'
import type { AgentSlot } from '../slots/agent-slot.ts'
import { createWorktree, emptySlot, type Checkout } from '../worktree/worktree.ts'
import { findGaps } from './complete-checkout.ts'
import type { Survey } from './survey-remote.ts'

/** What is done already, or need not be, because a spare's files are the ones that are wanted. */
export interface CheckedOut {
  gaps: Gap[]
  isPrepared: boolean
  mayHoldCredentials: boolean
}

/** Puts the worktree at the survey's start. `staysAsItIs`: no file is to change before `prepare`. */
export async function checkOut(
  { ahead, offline, mirror }: AgentSlot,
  { destination, start, committer, tips, defaultBranch }: Survey,
  staysAsItIs: boolean,
  signal: AbortSignal,
): Promise<CheckedOut> {
  const wanted: Checkout = { branch: destination.branch, commit: start, committer, tracking: tips }
  const fits = ahead?.branch === defaultBranch && isDeepStrictEqual(ahead.committer, committer)
  if (fits && ahead.commit === start && staysAsItIs) {
    await ahead.takeOver(wanted)
    return ahead
  }

  async function fill() {
    if (fits && !ahead.isPrepared) return ahead.takeOver(wanted)
    if (ahead) await emptySlot(offline)
    return createWorktree(offline, wanted, signal)
  }
  const [gaps] = await Promise.all([findGaps(mirror, start), fill()])
  return { gaps, isPrepared: false, mayHoldCredentials: true }
}
