import type { Command, Remark } from '@remit/core'
import {
  decidedInThread,
  isJudgingRequest,
  lockTicket,
  regateTriggers,
  type Settlement,
  type Tx,
} from '@remit/core/store'
import { commandConversation } from './command-conversation.ts'
import { answer, type Gated } from './gated.ts'
import { refuseAction } from './refuse-action.ts'
import { commandTicket } from './ticket-commands.ts'

/** Carries out a command, with no model call. */
export async function runCommand(
  tx: Tx,
  gated: Gated,
  command: Command,
): Promise<Omit<Settlement, 'reason'> & { reason?: string }> {
  const { body, place } = gated.trigger
  const remark = async (remark: Remark) => {
    await answer(tx, gated, { type: 'remark', remark })
    return { outcome: 'answered' } as const
  }
  if (command === 'help') return remark('help')

  const reason = body.kind === 'action' && (await refuseAction(tx, gated, body))
  if (reason) return { outcome: 'ignored', reason }

  const ticketIds =
    body.kind === 'action' ? [body.ticketId] : gated.subscriptions.map((each) => each.ticketId)
  const settlements = []
  for (const ticketId of ticketIds) {
    const outcome = await commandTicket(tx, gated, await lockTicket(tx, ticketId), command)
    settlements.push({ outcome, ticketId })
  }
  if (settlements[0]) return settlements[0]

  if (body.kind === 'message' && body.topLevel) {
    if (await isJudgingRequest(tx, place.conversation)) return { outcome: 'held' }
    return (await commandConversation(tx, gated, command)) ?? remark('no-ticket')
  }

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
