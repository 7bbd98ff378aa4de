import type { DecisionView, ReplayReport } from '@remit/api'
import { dollars } from '@remit/core/amounts'
import { table } from './table.ts'

const MAX_TEXT_CHARS = 200

export const subjectOf = ({ proposal, text, triggerId }: DecisionView) =>
  proposal?.title ?? (text || triggerId)

export function describeDecision(decision: DecisionView): string {
  const { id, proposal, ticketId, mark, markedAs } = decision
  const rows = {
    Trigger: decision.triggerId,
    From: `${decision.sender} (${decision.standing})`,
    Where: decision.url,
    Text: decision.text?.slice(0, MAX_TEXT_CHARS).toWellFormed(),
    Route: decision.route,
    Decision: `${id}: ${decision.outcome}, at ${decision.decidedAt}`,
    Reason: decision.reason,
    Rule: decision.rule,
    Proposal: proposal && `${proposal.title}, in ${proposal.repository}`,
    Evidence: proposal?.evidence.join(', '),
    Ticket: ticketId?.toString(),
    Marked:
      mark &&
      `${mark}, by ${decision.markedBy}${markedAs ? `, when it was ${markedAs.outcome}` : ''}`,
    Policy: `version ${decision.policyVersion}`,
  }
  return Object.entries(rows)
    .flatMap(([name, value]) => (value ? name.padEnd(10) + value.replaceAll(/\s+/g, ' ') : []))
    .join('\n')
}

export function describeReplay({ replayed, changes, costMicros }: ReplayReport): string {
  const word = ({ route, outcome, rule }: ReplayReport['changes'][number]['after']) =>
    (outcome ?? route) + (rule ? ` (${rule})` : '')
  const listed = table(changes, {
    id: ({ before }) => before.id,
    was: ({ before }) => word(before),
    'would be': ({ after }) => word(after),
    what: ({ before }) => before.text || subjectOf(before),
    why: ({ after }) => after.reason,
  })
  const summary = `${changes.length} of the last ${replayed} Decisions would change. Judging cost ${dollars(costMicros)}. Nothing was applied.`
  return changes.length > 0 ? `${listed}\n\n${summary}` : summary
}
