import type { Command, Place, Remark } from '@remit/core'
import {
  decidedInThread,
  isJudgingRequest,
  lockTicket,
  settleDecisions,
  type Settlement,
  type Tx,
} from '@remit/core/store'
import { commandConversation } from './command-conversation.ts'
import { answer, type Gated } from './gated.ts'
import { refuseAction } from './refuse-action.ts'
import { retryRequests } from './retry-requests.ts'
import { commandTicket } from './ticket-commands.ts'

/** Carries out a command, with no model call. */
export async function runCommand(
  tx: Tx,
  gated: Gated,
  command: Command | 'end',
): Promise<Omit<Settlement, 'reason'> & { reason?: string }> {
  const { body, place } = gated.trigger
  const remark = async (remark: Remark) => {
    await answer(tx, gated, { type: 'remark', remark })
    return { outcome: 'answered' } as const
  }
  if (command === 'help') return remark('help')
  if (command === 'login') {
    if (!gated.reading.direct) return remark('login-directly')
    await answer(tx, gated, { type: 'sign-in', triggerId: gated.trigger.id })
    return { outcome: 'answered' }
  }

  const reason = 'ticketId' in body && (await refuseAction(tx, gated, body))
  if (reason) return { outcome: 'ignored', reason }

  const ticketIds =
    'ticketId' in body ? [body.ticketId] : gated.subscriptions.map((each) => each.ticketId)
  if (command === 'retry' && (await retryRequests(tx, gated, ticketIds.length > 0))) {
    return { outcome: 'applied' }
  }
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

  if (command === 'stop') await dropCandidates(tx, place)
  const judging = await decidedInThread(tx, place.thread, ['judging'])
  return judging.length > 0 ? { outcome: 'held' } : remark('no-ticket')
}

/** A stop must not be followed by a Ticket that a Rule makes of what was said before it. */
async function dropCandidates(tx: Tx, { thread }: Place): Promise<void> {
  const seqs = (await decidedInThread(tx, thread, ['batched'])).map(({ trigger }) => trigger.seq)
  await settleDecisions(tx, seqs, { outcome: 'ignored', reason: 'Somebody said stop.' })
}
