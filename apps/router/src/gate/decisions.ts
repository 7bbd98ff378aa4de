// A person's action on an earlier Decision: start, adopt, judge again, mark, or clear its mark.
import {
  asksForPlan,
  coversRepository,
  isMarkable,
  isMessage,
  REASONS,
  type Bilingual,
  type DecisionAction,
} from '@remit/core'
import {
  amendDecision,
  findDecided,
  lockConversation,
  reasonOf,
  regateTriggers,
  ticketIdInThread,
  updateDecisions,
  wasClosedAfter,
  type DecidedTrigger,
  type Decision,
  type DecisionUpdate,
  type Tx,
} from '@remit/store'
import { deliver } from '../tickets/deliver.ts'
import { openProposal, openTicket } from '../tickets/open.ts'
import type { GateInput } from './checks.ts'

const refuse = (reason: Bilingual): DecisionUpdate => ({ outcome: 'ignored', reason })

export async function actOnDecision(
  tx: Tx,
  input: GateInput,
  action: DecisionAction,
): Promise<DecisionUpdate> {
  const { command, decision: seq } = action
  // The first read only finds the Conversation to lock.
  const unlocked = await findDecided(tx, seq)
  if (unlocked) await lockConversation(tx, unlocked.decision.conversation)
  const found = await findDecided(tx, seq)
  const mayUse = (repository: string) => input.reading.repositories.includes(repository)
  if (!found?.decision.reading.repositories.some(mayUse)) {
    return refuse(REASONS.decisionNotServed(seq))
  }

  const { outcome, ticketId } = found.decision
  switch (command) {
    case 'start':
    case 'adopt':
      if (ticketId === null && (await wasClosedAfter(tx, found.trigger))) {
        if (!input.subject) return refuse(REASONS.threadIsUnreadable)
        if (input.subject.closed) {
          return refuse(REASONS.threadIsClosed)
        }
      }
      return command === 'start' ? start(tx, input, found) : adopt(tx, input, found, action)
    case 'judge-again':
      if (outcome !== 'failed' && outcome !== 'maybe-handled')
        return refuse(REASONS.judgeHasNotFailed(seq))
      await judgeAgain(tx, found.decision)
      return {
        outcome: 'applied',
        reason: REASONS[outcome === 'failed' ? 'judgedAgain' : 'takenAsNew'],
      }
    case 'right':
    case 'wrong':
      if (!isMarkable(found)) return refuse(REASONS.cannotBeMarked(seq))
      await amendDecision(tx, seq, { mark: command, markedBy: input.trigger.sender.name })
      return { outcome: 'applied', reason: REASONS.marked(seq, command) }
    case 'unmark':
      await amendDecision(tx, seq, { mark: null, markedBy: null })
      return { outcome: 'applied', reason: REASONS.unmarked(seq) }
  }
}

/** The request stays its author's. One that an agent handed back does not pass the gate again. */
export async function judgeAgain(tx: Tx, { seq, handBack, conversation }: Decision): Promise<void> {
  if (handBack)
    await updateDecisions(tx, [seq], { outcome: 'judging', reason: REASONS.judgedAgain })
  else await regateTriggers(tx, [seq])
  tx.due('eval', conversation)
}

/** Starts a Rule's proposal in the sender's name. */
async function start(
  tx: Tx,
  { trigger: startedBy, reading, current }: GateInput,
  { trigger, decision }: DecidedTrigger,
): Promise<DecisionUpdate> {
  const { seq, proposal, ticketId, rule: name } = decision
  if (!proposal || !name) return refuse(REASONS.proposesNothing(seq))
  if (ticketId !== null) return refuse(REASONS.alreadyStarted(seq, ticketId))
  const { repository } = proposal
  const rule = current.policy.rules[name]
  if (!rule || !coversRepository(rule, repository) || !reading.repositories.includes(repository)) {
    return refuse(REASONS.ruleIsGone(name, repository))
  }
  const existing = await ticketIdInThread(tx, trigger.place.thread, repository)
  if (existing !== undefined) return refuse(REASONS.threadGotTicket(existing))

  const work = { rule: { ...rule, name }, proposal }
  const { id } = await openProposal(tx, current, trigger, work, startedBy)
  await amendDecision(tx, seq, { ticketId: id, mark: 'right', markedBy: startedBy.sender.name })
  return { outcome: 'opened', reason: REASONS.started(seq, id), ticketId: id }
}

/**
 * Opens a Ticket for a stranger's message, or delivers it to the Thread's Ticket. The teammate is
 * the author and the actor. The rest of the Thread is only context.
 */
async function adopt(
  tx: Tx,
  { trigger: grantedBy, reading, current, subject: context }: GateInput,
  { trigger, decision }: DecidedTrigger,
  { repository: chosen, profile = 'change' }: DecisionAction,
): Promise<DecisionUpdate> {
  if (decision.outcome !== 'unauthorised' || !isMessage(trigger)) {
    const wasAdopted = decision.reading.standing === 'stranger' && decision.ticketId !== null
    return refuse(wasAdopted ? reasonOf(decision) : REASONS.notAStrangersRequest(decision.seq))
  }
  if (context?.isOutdated) {
    const outdated = refuse(REASONS.messageHasChanged)
    await updateDecisions(tx, [decision.seq], outdated)
    return outdated
  }
  const usable = decision.reading.repositories.filter((name) => reading.repositories.includes(name))
  const repository = usable.length === 1 ? usable[0] : usable.find((name) => name === chosen)
  if (!repository) return refuse(REASONS.nameRepository(usable))
  if (!Object.hasOwn(current.policy.profiles, profile)) {
    return refuse(REASONS.noSuchProfile(profile))
  }

  const { sender } = grantedBy
  const record = async (outcome: 'opened' | 'delivered', ticketId: number) => {
    const reason = REASONS.adopted(sender.name, ticketId, outcome === 'opened')
    await updateDecisions(tx, [decision.seq], { outcome, reason, ticketId })
    return { outcome, reason, ticketId }
  }
  const existing = await ticketIdInThread(tx, trigger.place.thread, repository)
  if (existing !== undefined) {
    await deliver(tx, { trigger: { ...trigger, sender }, reading: decision.reading }, existing)
    return record('delivered', existing)
  }
  if (!context) return refuse(REASONS.threadIsUnreadable)
  const { id } = await openTicket(tx, current, {
    repository,
    profile,
    context,
    trigger,
    grantedBy,
    title: trigger.body.title ?? decision.reading.ownWords,
    request: decision.reading.text,
    plan: asksForPlan(decision.reading.ownWords) || undefined,
    evidence: [trigger.id],
  })
  return record('opened', id)
}
