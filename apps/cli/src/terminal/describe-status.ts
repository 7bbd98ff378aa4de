import type { Status } from '@remit/api'
import { dollars } from '@remit/core/amounts'
import { percent } from './print.ts'
import { age, table } from './table.ts'

const DAYS_SHOWN = 7

export function describeStatus(status: Status): string {
  const { paused, sources, workers, queue, spend, pullRequests } = status
  const { open, merged, closed, mergedShare, costPerMergedMicros } = pullRequests
  const results =
    costPerMergedMicros === null
      ? ''
      : ` That is ${percent(mergedShare)} merged, at ${dollars(costPerMergedMicros)} for each.`
  return [
    paused && `Paused by ${paused.by} ${age(paused.since)} ago. Lift it with \`remit resume\`.`,
    table(sources, {
      source: ({ name }) => name,
      health: ({ problem }) => (problem ? `down: ${problem}` : 'no known problem'),
    }),
    workers.length === 0
      ? 'No worker is running, so no Ticket will.'
      : table(workers, {
          worker: ({ name }) => name,
          'slots in use': ({ running, slots }) => `${running} of ${slots}`,
        }),
    table([queue], {
      arriving: ({ arriving }) => arriving,
      judging: ({ judging }) => judging,
      queued: ({ queued }) => queued,
      running: ({ running }) => running,
      unsent: ({ unsent }) => unsent,
    }),
    table(spend.slice(-DAYS_SHOWN), {
      day: ({ day }) => day,
      agents: ({ agentMicros }) => dollars(agentMicros),
      judge: ({ judgeMicros }) => dollars(judgeMicros),
    }),
    `Pull requests of the last 30 days: ${open} open, ${merged} merged, ${closed} given up.${results}`,
  ]
    .filter(Boolean)
    .join('\n\n')
}
