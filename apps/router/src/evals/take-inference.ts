import { readFileSync } from 'node:fs'
import type { Inference, Proposal, Rule, Trigger } from '@remit/core'
import {
  decidedInThread,
  lockOpenedToday,
  openTicket,
  ownerOf,
  type CurrentPolicy,
  type Settlement,
  type StoredTrigger,
  type Ticket,
  type Tx,
} from '@remit/core/store'
import { termsFor } from './terms-for.ts'

const INFERRED = readFileSync(new URL('inferred.md', import.meta.url), 'utf8').trim()

/** Opens the Ticket that a Rule calls for, or only records it. Recording says nothing to anyone. */
export async function takeInference(
  tx: Tx,
  current: CurrentPolicy,
  trigger: StoredTrigger,
  { rule, proposal, reason, mayStart }: Inference,
): Promise<Settlement> {
  const { thread } = trigger.place
  const ticketId = await ownerOf(tx, thread, proposal.repository)
  if (ticketId !== undefined) {
    return { outcome: 'ignored', reason: `Ticket ${ticketId} is still open here.`, ticketId }
  }

  const inferred = { rule: rule.name, proposal, reason }
  if (mayStart) {
    if ((await lockOpenedToday(tx, rule.name)) < rule.dailyCap) {
      const ticket = await openProposal(tx, current, { trigger, rule, proposal })
      return { ...inferred, outcome: 'opened', ticketId: ticket.id }
    }
    inferred.reason += ' The Rule has reached its daily cap, so a person must start it.'
  }

  const waiting = (await decidedInThread(tx, thread, ['proposed'])).find(
    ({ decision }) =>
      decision.mark === null &&
      decision.rule === rule.name &&
      decision.proposal?.repository === proposal.repository,
  )
  if (!waiting) return { ...inferred, outcome: 'proposed' }
  const repeats = `${reason} Decision ${waiting.decision.seq} proposes work here already.`
  return { outcome: 'evidence', rule: rule.name, reason: repeats }
}

interface Start {
  trigger: StoredTrigger
  rule: Rule & { name: string }
  proposal: Proposal
  /** A person's action. Without one, the Rule is the actor. */
  startedBy?: Trigger
}

/** The agent is directed by the Rule. What people said reaches it only as marked context. */
export function openProposal(tx: Tx, current: CurrentPolicy, start: Start): Promise<Ticket> {
  const { trigger, rule, proposal, startedBy } = start
  const { repository, title, request, context } = proposal
  const terms = termsFor(current, {
    repository,
    request,
    evidence: startedBy ? [trigger.id, ...proposal.evidence] : proposal.evidence,
    profile: rule.profile,
    bounds: { paths: rule.paths, exclude: [] },
  })
  const told = rule.when ? [title, INFERRED, `> ${rule.when}`, rule.task] : [rule.task]
  return openTicket(tx, {
    repository,
    title,
    trigger,
    grantedBy: startedBy,
    terms: startedBy ? terms : { ...terms, rule: rule.name },
    input: {
      kind: 'request',
      author: startedBy?.sender.name ?? `Rule ${rule.name}`,
      text: told.filter(Boolean).join('\n\n'),
      context,
    },
  })
}
