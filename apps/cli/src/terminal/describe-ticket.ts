import { count, dollars } from '@remit/core/amounts'
import { describeEnvironment } from '@remit/core/environment'
import type { TicketDetail, TicketSummary } from '@remit/api'
import { duration } from './duration.ts'
import { age, table } from './table.ts'

export function describeState(ticket: TicketSummary): string {
  if (ticket.state === 'waiting') return `waiting (${ticket.cause ?? ticket.waitingFor})`
  return ticket.state === 'ended' ? `ended (${ticket.endedBy})` : ticket.state
}

export function describeTicket(ticket: TicketDetail): string {
  const { spent, pullRequest, time, usage, steps, stepsAfterLastChange } = ticket
  const lastAnswer = ticket.notices.findLast(({ type }) => ['answer', 'question'].includes(type))
  const heading = [
    `Ticket ${ticket.id}: ${ticket.title}`,
    `${ticket.repository}, ${describeState(ticket)}`,
    `Spent ${dollars(spent.costMicros)}, ${count(spent.tokens)} tokens (${count(usage.cachedInputTokens)} cached, ${count(usage.outputTokens)} output), ${duration(spent.activeMs)} active`,
    `Steps: ${steps}${stepsAfterLastChange === null ? '' : `, ${stepsAfterLastChange} after the last file change`}`,
    ticket.linkedTo && `Linked to Ticket ${ticket.linkedTo}`,
    ticket.url && `Asked at ${ticket.url}`,
    pullRequest && `Pull request ${pullRequest.url}`,
    ...(ticket.environment ? describeEnvironment(ticket.environment) : []),
  ]
  return [
    heading.filter(Boolean).join('\n'),
    table([time], {
      queue: ({ queueMs }) => duration(queueMs),
      preparation: ({ preparationMs }) => duration(preparationMs),
      model: ({ modelMs }) => duration(modelMs),
      tools: ({ toolsMs }) => duration(toolsMs),
      'waiting for people': ({ waitingMs }) => duration(waitingMs),
    }),
    table(ticket.mandates, {
      mandate: (mandate) => mandate.id,
      actor: (mandate) => mandate.actor,
      profile: (mandate) => mandate.profile,
      access: ({ scope }) => (scope.write ? scope.paths.join(' ') || 'write' : 'read-only'),
      budget: (mandate) => dollars(mandate.budget.costMicros),
      request: (mandate) => mandate.request,
    }),
    table(ticket.runs, {
      run: (run) => run.id,
      mandate: (run) => run.mandateId,
      age: (run) => age(run.startedAt),
      'stop reason': ({ stopReason }) =>
        Object.values(stopReason ?? {})
          .filter((part) => typeof part === 'string')
          .join(': '),
    }),
    table(ticket.inbox, {
      input: (entry) => entry.position,
      from: (entry) => entry.author,
      state: (entry) => (entry.read ? 'delivered' : 'queued'),
      text: (entry) => entry.text ?? `(${entry.kind})`,
    }),
    ...(lastAnswer ? [`Last answer:\n${lastAnswer.text}`] : []),
  ].join('\n\n')
}
