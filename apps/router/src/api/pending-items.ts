// What each pending item shows, and the actions that it offers.
import { pendingKind, type PendingAction, type PendingItem, type PendingKind } from '@remit/api'
import {
  awaitedSibling,
  bilingual,
  describeWait,
  isApprovable,
  listProblems,
  needsMoreBudget,
  parseAimedCommand,
  parseCommand,
  passableFinding,
  REASONS,
  renderDryRun,
  stateTokenOf,
  type Language,
  type Policy,
  type StopReason,
} from '@remit/core'
import {
  currentPolicy,
  listPending,
  type CurrentPolicy,
  type PendingQuery,
  type PendingRow,
} from '@remit/store'
import { budgetToAdd } from '../tickets/commands.ts'
import { hasRole } from './access.ts'
import type { Call } from './calls.ts'

const ACTIONS: Record<PendingKind, PendingAction[]> = {
  answer: ['answer', 'dismiss'],
  question: ['answer', 'dismiss'],
  plan: ['go-ahead', 'answer', 'dismiss'],
  sibling: ['start-anyway', 'dismiss'],
  review: ['answer', 'dismiss'],
  budget: ['continue', 'dismiss'],
  scope: ['approve', 'not-secret', 'answer', 'dismiss'],
  unpublished: ['publish', 'discard', 'answer', 'dismiss'],
  failed: ['retry', 'dismiss'],
  ci: ['answer', 'dismiss'],
  conflict: ['answer', 'dismiss'],
  'not-judged': ['retry', 'dismiss'],
  'maybe-handled': ['retry', 'dismiss'],
  'maybe-finished': ['continue', 'dismiss'],
  stranger: ['adopt', 'dismiss'],
  'not-sent': ['retry', 'dismiss'],
  'not-read': ['retry', 'dismiss'],
  'source-down': ['dismiss'],
  'bad-key': ['retry', 'dismiss'],
  'no-balance': ['retry', 'dismiss'],
  policy: ['dismiss'],
  draft: ['apply', 'dismiss'],
  note: ['accept', 'dismiss'],
  paused: ['resume'],
}

export async function viewPending(
  { store, caller, language }: Call,
  query: PendingQuery,
): Promise<PendingItem[]> {
  const current = await currentPolicy(store)
  const mayChangePolicy = hasRole(caller, 'admin') && caller.repositories === null
  return (await listPending(store, caller, current, query)).map((row) => {
    const { ticket, request, dryRun, askerId, ...item } = row
    const kind = pendingKind.parse(row.kind)
    const refusal = ticket?.refusal ?? null
    return {
      ...item,
      ...describe(row, current, language),
      kind,
      ...(dryRun && { dryRun: renderDryRun(dryRun, language) }),
      ...(kind === 'budget' && ticket && { budget: viewBudget(ticket, current.policy) }),
      intoTicketId: request?.ticketId ?? undefined,
      cause: (ticket?.status.state === 'waiting' && ticket.status.cause) || null,
      occasion: ticket
        ? stateTokenOf({ ...ticket, changedAt: new Date(ticket.changedAt) }, ticket.mandate.id)
        : [item.cursor, request?.ticketId].filter(Boolean).join(' '),
      since: new Date(item.since).toISOString(),
      actions: ACTIONS[kind]
        .filter((action) => hasRole(caller, action === 'resume' ? 'admin' : 'member'))
        // The judge reads an answer together with its own author's request, and no one else's.
        .filter((action) => action !== 'answer' || askerId === null || askerId === caller.sender.id)
        .filter((action) => action !== 'apply' || mayChangePolicy)
        .filter((action) => action !== 'adopt' || isAdoptable(row, current.policy))
        .filter((action) => action !== 'not-secret' || passableFinding(refusal))
        .filter((action) => action !== 'approve' || isApprovable(refusal)),
    }
  })
}

/** A command word asks for no work: adopted, it would only be read out to an agent. */
const isAdoptable = ({ request, repositories }: PendingRow, policy: Policy) =>
  request !== null &&
  !parseCommand(request.ownWords) &&
  !parseAimedCommand(request.ownWords) &&
  repositories?.some((name) => Object.hasOwn(policy.repositories, name))

const viewBudget = (
  { spent, mandate, stopReason }: NonNullable<PendingRow['ticket']>,
  policy: Policy,
) => ({
  spent,
  allowed: mandate.budget,
  adds: needsMoreBudget(stopReason) ? budgetToAdd(policy, mandate) : null,
})

/** Words the subject and detail of the kinds that have no stored text. */
function describe(
  { kind, subject, detail, ticket }: PendingRow,
  { lintErrors }: CurrentPolicy,
  language: Language,
) {
  switch (kind) {
    case 'paused':
      return { subject: 'All work is paused.', detail }
    case 'policy':
      return {
        subject: bilingual(`Policy version ${subject}`, `策略版本 ${subject}`)[language],
        detail: listProblems(lintErrors),
      }
    case 'maybe-handled':
    case 'maybe-finished':
      return { subject, detail: REASONS.maybeHandled[language] }
    case 'sibling': {
      const sibling = ticket && awaitedSibling(ticket.status)
      return { subject, detail: sibling ? describeWait(sibling) : null }
    }
    case 'budget':
    case 'failed':
      return { subject, detail: ticket?.stopReason ? describeStop(ticket.stopReason) : null }
    default:
      return { subject, detail }
  }
}

function describeStop(reason: StopReason): string {
  if (reason.kind === 'unauthorised') return `${reason.actor} may no longer ask for work here.`
  if ('detail' in reason) return reason.detail
  return 'limit' in reason ? reason.limit : reason.kind
}
