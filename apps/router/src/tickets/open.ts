// The one place that opens a Ticket: for a request, an adoption, a trial or a Rule.
// A Rule may propose the work to a person instead.
import { readFileSync } from 'node:fs'
import {
  diffScaleOf,
  firedRule,
  isMessage,
  planningScope,
  mcpToolsFor,
  policyOf,
  REASONS,
  scaleLimits,
  scopeFor,
  sentences,
  stateName,
  toTitle,
  whyNoReview,
  type Context,
  type InlineComment,
  type Part,
  type Proposal,
  type Rule,
  type RuleMatch,
  type Scope,
  type SiblingWait,
  type TrialAction,
  type Trigger,
} from '@remit/core'
import {
  amendDecision,
  createTicket,
  endTicket,
  findTicket,
  lockLiveTicketsOf,
  lockPersonTicketCount,
  lockRuleTicketCount,
  pendingProposals,
  resumeTicket,
  ticketIdInThread,
  updateTicket,
  type CurrentPolicy,
  type DecisionUpdate,
  type MandateTerms,
  type StoredTrigger,
  type Ticket,
  type Tx,
  predatesRestore,
} from '@remit/store'
import { policyBase } from './base.ts'
import { reply, type TriggerWithReading } from './replies.ts'

const INFERRED = readFileSync(new URL('inferred.md', import.meta.url), 'utf8').trim()

/** What a Mandate is asked for. */
export interface Work extends Pick<MandateTerms, 'request' | 'evidence' | 'profile'> {
  repository: string
  bounds?: Pick<Scope, 'paths' | 'exclude'>
  context?: Context
  /** By default, the Policy's. */
  base?: MandateTerms['base']
  /** Whether it is planned first. By default, as its Profile says. */
  plan?: boolean
}

interface NewTicket extends Work {
  title: string
  /** The Trigger that calls for the work. The caller holds its Conversation's lock. */
  trigger: StoredTrigger
  /** A teammate's action that grants the work, if `trigger` does not. Its sender is the actor. */
  grantedBy?: Trigger
  /** The Rule that is the actor, if no person is. */
  rule?: string
  /** What the agent is told, if that is not `request`. */
  instructions?: string
  context: Context
  inline?: InlineComment[]
  linkedTo?: number
  part?: Part
  wait?: SiblingWait
}

export function openTicket(tx: Tx, current: CurrentPolicy, ticket: NewTicket): Promise<Ticket> {
  const { repository, title, trigger, grantedBy, rule, context, inline, linkedTo, part } = ticket
  const author = rule ? `Rule ${rule}` : (grantedBy ?? trigger).sender.name
  const text = ticket.instructions ?? ticket.request
  return createTicket(tx, {
    repository,
    title: toTitle(title),
    trigger,
    grantedBy,
    linkedTo,
    part,
    wait: ticket.wait,
    branchPrefix: policyOf(current.policy, repository)?.branchPrefix,
    terms: { ...termsFor(current, ticket), rule },
    input: { kind: 'request', author, text, context, inline, part },
  })
}

/** The model, budget and scope come from the Policy. `bounds` can only narrow the scope. */
export function termsFor({ policy, version }: CurrentPolicy, work: Work): MandateTerms {
  const { request, evidence, bounds = { paths: [], exclude: [] } } = work
  const repository = policyOf(policy, work.repository)
  const profile = policy.profiles[work.profile]
  if (!repository || !profile) {
    throw new Error(`The Policy lacks ${work.repository} or the Profile ${work.profile}.`)
  }
  const tools = mcpToolsFor(policy, work.repository, work.profile).map(({ id }) => id)
  const scope = { ...scopeFor(policy, repository, profile, bounds), tools }
  const reviewed = profile.write ? undefined : work.context?.size
  return {
    request,
    evidence,
    policyVersion: version,
    profile: work.profile,
    model: profile.model,
    effort: profile.effort,
    scope: (work.plan ?? profile.plan) ? planningScope(scope) : scope,
    base: work.base === undefined ? policyBase(policy, work.repository) : work.base,
    budget: scaleLimits(profile.budget, reviewed && diffScaleOf(reviewed)),
  }
}

/**
 * The Rule directs the agent. What people said reaches the agent only as context. `startedBy` is a
 * person's action. Without one, the Rule is the actor.
 */
export function openProposal(
  tx: Tx,
  current: CurrentPolicy,
  trigger: StoredTrigger,
  { rule, proposal }: { rule: Rule & { name: string }; proposal: Proposal },
  startedBy?: Trigger,
): Promise<Ticket> {
  const parts = rule.when ? [proposal.title, INFERRED, `> ${rule.when}`, rule.task] : [rule.task]
  return openTicket(tx, current, {
    ...proposal,
    trigger,
    grantedBy: startedBy,
    rule: startedBy ? undefined : rule.name,
    evidence: startedBy ? [trigger.id, ...proposal.evidence] : proposal.evidence,
    profile: rule.profile,
    bounds: { paths: rule.paths, exclude: [] },
    // It is the default branch whose CI has failed.
    base: rule.on === 'ci-failure' ? null : undefined,
    instructions: parts.filter(Boolean).join('\n\n'),
  })
}

/** A trial publishes nothing. Its sender names the Profile, so it is not judged. */
export async function openTrial(
  tx: Tx,
  current: CurrentPolicy,
  trigger: StoredTrigger,
  { repository, profile, request, commit }: TrialAction,
): Promise<DecisionUpdate> {
  if (!Object.hasOwn(current.policy.profiles, profile)) {
    return { outcome: 'ignored', reason: REASONS.noSuchProfile(profile) }
  }
  const ticket = await openTicket(tx, current, {
    repository,
    title: `Trial of ${profile}: ${request}`,
    trigger,
    profile,
    request,
    evidence: [],
    // Nobody is there to accept a plan.
    plan: false,
    context: { title: null, messages: [] },
  })
  await updateTicket(tx, ticket, { trial: { commit, verification: null } })
  return { outcome: 'opened', reason: REASONS.isTrial(profile), ticketId: ticket.id }
}

/** Refuses a request that would take its author past `limits.ticketsPerHour`. Otherwise null. */
export async function refuseTooManyTickets(
  tx: Tx,
  { policy }: CurrentPolicy,
  request: TriggerWithReading,
  wanted: number,
): Promise<DecisionUpdate | null> {
  const { sender, place } = request.trigger
  if (wanted === 0) return null
  const most = policy.limits.ticketsPerHour
  if ((await lockPersonTicketCount(tx, policy, { sender, place })) + wanted <= most) return null
  await reply(tx, request, { type: 'over-limit', limit: 'ticketsPerHour', most })
  return {
    outcome: 'capped',
    reason: REASONS.tooManyTickets(sender.name, most),
  }
}

const MAX_CONTEXT_MESSAGES = 50

/**
 * Handles a fact that fires a Rule, and returns null for any other. A schedule and a CI failure
 * fire repeatedly, so such a Rule has one Ticket at a time in a repository.
 */
export async function fireRule(
  tx: Tx,
  current: CurrentPolicy,
  { trigger, reading }: TriggerWithReading,
): Promise<DecisionUpdate | null> {
  const match = firedRule(current.policy, trigger, reading)
  if (!match) {
    const reason = whyNoReview(current.policy, reading)
    return reason && { outcome: 'ignored', reason }
  }
  const { rule, proposal } = match
  if (rule.on === 'pull-request') return openOrPropose(tx, current, trigger, match)
  for (const ticket of await lockLiveTicketsOf(tx, rule.name, proposal.repository)) {
    const state = stateName(ticket.status)
    const isSameCommit = rule.on && ticket.origin.thread === trigger.place.thread
    if (state === 'idle' && !isSameCommit) {
      await endTicket(tx, ticket, 'closed')
      continue
    }
    // One failed Run must not end a schedule. The Mandate and its budget stay the same.
    if (state === 'failed' && rule.schedule && match.mayStart && !predatesRestore(tx, trigger)) {
      await resumeTicket(tx, ticket)
      const reason = REASONS.ruleTicketRetried(ticket.id)
      return { outcome: 'applied', reason, rule: rule.name, ticketId: ticket.id }
    }
    const reason = REASONS.ruleTicketIsOpen(ticket.id)
    return { outcome: 'ignored', reason, rule: rule.name, ticketId: ticket.id }
  }
  return openOrPropose(tx, current, trigger, match)
}

/** Opens a Ticket if the Rule may, and otherwise records a proposal. A proposal sends no notice. */
export async function openOrPropose(
  tx: Tx,
  current: CurrentPolicy,
  trigger: StoredTrigger,
  { rule, proposal, reason, mayStart }: RuleMatch,
): Promise<DecisionUpdate> {
  const { thread } = trigger.place
  // The judge is shown the titles of open work, and repeats a title when the work is the same.
  const isSameWork = ({ title }: { title: string }) =>
    !isMessage(trigger) || title.toLowerCase() === proposal.title.toLowerCase()

  const ticketId = await ticketIdInThread(tx, thread, proposal.repository)
  const existing = ticketId === undefined ? undefined : await findTicket(tx, ticketId)
  if (existing && isSameWork(existing)) {
    return { outcome: 'ignored', reason: REASONS.ticketIsOpen(existing.id), ticketId }
  }

  const found = { rule: rule.name, proposal, reason }
  if (existing) {
    found.reason = sentences(reason, REASONS.ticketHoldsThread(existing.id))
  } else if (mayStart && predatesRestore(tx, trigger)) {
    found.reason = sentences(reason, REASONS.maybeHandled)
  } else if (mayStart) {
    if ((await lockRuleTicketCount(tx, rule.name)) < rule.dailyCap) {
      const ticket = await openProposal(tx, current, trigger, { rule, proposal })
      return { ...found, outcome: 'opened', ticketId: ticket.id }
    }
    found.reason = sentences(reason, REASONS.ruleIsCapped)
  }

  const earlier = (await pendingProposals(tx, thread)).find(
    (each) =>
      each.rule === rule.name &&
      isSameWork(each.proposal) &&
      each.proposal.repository === proposal.repository,
  )
  if (!earlier) return { ...found, outcome: 'proposed' }
  if (isMessage(trigger)) {
    const evidence = [...earlier.proposal.evidence, trigger.id, ...proposal.evidence]
    const context = mergeContexts(earlier.proposal.context, proposal.context)
    await amendDecision(tx, earlier.seq, { proposal: { ...earlier.proposal, evidence, context } })
  }
  const repeats = sentences(reason, REASONS.alreadyProposed(earlier.seq))
  return { outcome: 'evidence', rule: rule.name, reason: repeats }
}

/** Adds the later messages that are new, up to a limit. */
function mergeContexts(context: Context, later: Context): Context {
  const known = new Set(context.messages.map(({ text }) => text))
  const added = later.messages.filter(({ text }) => !known.has(text))
  const room = Math.max(0, MAX_CONTEXT_MESSAGES - context.messages.length)
  return { ...context, messages: [...context.messages, ...added.slice(0, room)] }
}
