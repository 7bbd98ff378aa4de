import type { TicketDetail } from '@remit/api'

export interface Spread {
  median: number
  min: number
  max: number
}

export type TrialSummary = ReturnType<typeof summariseTrials>

function spreadOf(values: number[]): Spread {
  const sorted = values.toSorted((a, b) => a - b)
  const at = (index: number) => sorted[index] ?? 0
  const last = sorted.length - 1
  const median = (at(Math.floor(last / 2)) + at(Math.ceil(last / 2))) / 2
  return { median, min: at(0), max: at(last) }
}

/** The result of `verify`, or else why there was nothing to verify. */
export function outcomeOf({ trial, runs }: TicketDetail): string {
  if (trial?.verification) return trial.verification
  const reason = runs.at(-1)?.stopReason
  return reason?.kind === 'budget' ? `${reason.limit} limit` : (reason?.kind ?? 'not run')
}

export function summariseTrials(profile: string, tickets: TicketDetail[]) {
  const outcomes = Map.groupBy(tickets, outcomeOf)
  return {
    profile,
    tickets: tickets.map(({ id }) => id),
    /** Queueing and preparation are left out: they owe nothing to the Profile. */
    timeMs: spreadOf(tickets.map(({ time }) => time.modelMs + time.toolsMs)),
    tokens: spreadOf(tickets.map(({ spent }) => spent.tokens)),
    costMicros: spreadOf(tickets.map(({ spent }) => spent.costMicros)),
    steps: spreadOf(tickets.map(({ steps }) => steps)),
    verification: Object.fromEntries([...outcomes].map(([name, { length }]) => [name, length])),
  }
}
