import type { Command, Remark } from '@remit/core'
import {
  decidedInThread,
  lockTicket,
  regateTriggers,
  type Settlement,
  type Tx,
} from '@remit/core/store'
import { answer, type Gated } from './gated.ts'
import { commandTicket } from './ticket-commands.ts'

/** Carries out a command, with no model call. */
export async function runCommand(
  tx: Tx,
  gated: Gated,
  command: Command,
): Promise<Omit<Settlement, 'reason'>> {
  const { body, place } = gated.trigger
  const remark = async (remark: Remark) => {
    await answer(tx, gated, { type: 'remark', remark })
    return { outcome: 'answered' } as const
  }
  if (command === 'help') return remark('help')

  const ticketIds =
    body.kind === 'action' ? [body.ticketId] : gated.subscriptions.map((each) => each.ticketId)
  const settlements = []
  for (const ticketId of ticketIds) {
    const outcome = await commandTicket(tx, gated, await lockTicket(tx, ticketId), command)
    settlements.push({ outcome, ticketId })
  }
  if (settlements[0]) return settlements[0]

  const earlier = await decidedInThread(tx, place.thread, ['judging', 'failed'])
  const unjudged = earlier.filter(({ decision }) => decision.route === 'request')
  if (unjudged.some(({ decision }) => decision.outcome === 'judging')) return { outcome: 'held' }
  if (command !== 'retry' || unjudged.length === 0) return remark('no-ticket')
  await regateTriggers(
    tx,
    unjudged.map(({ trigger }) => trigger.seq),
  )
  return { outcome: 'applied' }
}
