import { setTimeout } from 'node:timers/promises'
import { ApiError } from '@remit/api'
import type { Trigger } from '@remit/core'
import { findDecided, getTrigger, storeTriggers, type Decided, type Store } from '@remit/core/store'

const GATE_POLL_MS = 25
const GATE_DEADLINE_MS = 15_000

/** Sends what a caller does through the gate, and returns its Decision unless that is a refusal. */
export async function passAction(store: Store, action: Trigger): Promise<Decided> {
  await storeTriggers(store, [action])
  const { seq } = await getTrigger(store, action.id)
  for (let waitedMs = 0; waitedMs < GATE_DEADLINE_MS; waitedMs += GATE_POLL_MS) {
    await setTimeout(GATE_POLL_MS)
    const decided = await findDecided(store, seq)
    if (!decided) continue
    const { outcome, reason } = decided.decision
    if (['ignored', 'unauthorised', 'capped'].includes(outcome)) throw new ApiError(409, reason)
    return decided
  }
  throw new ApiError(504, `It is stored as ${action.id}, and waits behind earlier Triggers.`)
}
