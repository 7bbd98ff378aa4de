// What happens to Tickets with no command: a closing, a push, a check or a recalled message.
import { REASONS, type DecisionOutcome, type ThreadState } from '@remit/core'
import {
  currentMandate,
  decisionsOnMessage,
  endTicket,
  getTicket,
  type Ticket,
  lockTicket,
  notify,
  placesOutsideSource,
  predatesRestore,
  regateHeld,
  regateTriggers,
  scheduleUpkeep,
  seqsOf,
  stopTicket,
  ticketsAffectedBy,
  ticketsGrantedBy,
  wasStartedAfter,
  type DecisionUpdate,
  type Tx,
} from '@remit/store'
import type { TriggerWithReading } from './replies.ts'

/** A message with one of these outcomes may still lead to work. */
const UNSETTLED: DecisionOutcome[] = [
  'judging',
  'batched',
  'held',
  'asked',
  'failed',
  'proposed',
  'maybe-handled',
]

export async function applyFact(
  tx: Tx,
  { trigger, reading }: TriggerWithReading,
  subscriptions: ThreadState['subscriptions'],
): Promise<DecisionUpdate> {
  const { body, place } = trigger
  let result: DecisionUpdate = { outcome: 'ignored', reason: REASONS.changesNoTicket }
  if (body.kind !== 'fact' || body.type === 'schedule' || body.type === 'pull-request-ready')
    return result
  if (body.type === 'message-deleted') return result
  if (body.type === 'message-recalled') return applyRecall(tx, place.conversation, body.messageId)

  // After a push or a check, a worker looks at the pull request again.
  if ('commit' in body) {
    for (const ticketId of await ticketsAffectedBy(tx, reading.repositories, body)) {
      await scheduleUpkeep(tx, ticketId)
      result = { outcome: 'applied', reason: REASONS.affectsPullRequest, ticketId }
    }
    return result
  }

  // A Ticket ends when its own pull request closes or, if it has none, when its first Thread does.
  const merged = body.type === 'pull-request-closed' && body.merged
  for (const { ticketId, role } of subscriptions) {
    const ticket = await lockTicket(tx, ticketId)
    const isEnding =
      role === 'own-pull-request' ||
      (!ticket.pullRequest?.own && place.thread === ticket.origin.thread)
    // A backport outlives the pull request on which it was asked for.
    const isBackport =
      role === 'guest' && (await currentMandate(tx, ticketId)).base?.chosenBy === 'requester'
    // If a person started it after this closing, the Thread has been reopened.
    if (!isEnding || isBackport || (await wasStartedAfter(tx, ticketId, trigger.seq))) continue
    if (role !== 'own-pull-request' && (await isClosedBySibling(tx, ticket, place.thread))) continue
    if (
      ticket.pullRequest &&
      body.type === 'pull-request-closed' &&
      !predatesRestore(tx, trigger)
    ) {
      const places = await placesOutsideSource(tx, ticket.id, place.source)
      await notify(tx, ticket, places, { type: body.type, pullRequest: ticket.pullRequest, merged })
    }
    await endTicket(tx, ticket, merged ? 'merged' : 'closed')
    result = { outcome: 'applied', reason: REASONS.endsTicket, ticketId }
  }
  return result
}

/** The merge that a Ticket waits for may close the issue in which both were asked for. */
async function isClosedBySibling(tx: Tx, { wait }: Ticket, thread: string): Promise<boolean> {
  if (!wait) return false
  const { origin, part, pullRequest } = await getTicket(tx, wait.ticketId)
  return origin.thread === thread && part === null && pullRequest !== null
}

/** Stops the Tickets that a recalled message granted, and keeps it from granting any more. */
async function applyRecall(
  tx: Tx,
  conversation: string,
  messageId: string,
): Promise<DecisionUpdate> {
  const versions = await decisionsOnMessage(tx, messageId)
  const open = versions.filter(({ decision }) => UNSETTLED.includes(decision.outcome))
  await regateTriggers(tx, seqsOf(open))
  // What is held may have been waiting for this message to be judged.
  if (open.length > 0) await regateHeld(tx, conversation)
  const used = versions.find(({ decision }) => decision.ticketId !== null)
  const granted = used ? await ticketsGrantedBy(tx, used.trigger) : []
  for (const id of granted) await stopTicket(tx, await lockTicket(tx, id), 'a recall')
  return granted.length > 0
    ? { outcome: 'applied', reason: REASONS.requestWasRecalled, ticketId: granted[0] }
    : { outcome: 'ignored', reason: REASONS.recallGrantedNothing }
}
