import type { CaseResult } from './judge-case.ts'

const ratio = (part: number, whole: number) => (whole === 0 ? null : part / whole)

/** Precision and recall are those of opening a Ticket. A failed call counts as a miss. */
export function score(results: CaseResult[]) {
  const count = (matches: (result: CaseResult) => boolean) => results.filter(matches).length
  const opened = count(({ actual }) => actual === 'open')
  const wanted = count(({ expected }) => expected === 'open')
  const hits = count(({ actual, expected }) => actual === 'open' && expected === 'open')
  const durations = results.flatMap(({ durationMs }) => durationMs ?? []).toSorted((a, b) => a - b)
  const percentile = (share: number) => durations[Math.ceil(durations.length * share) - 1] ?? null
  return {
    cases: results.length,
    agreed: count(({ actual, expected }) => actual === expected),
    errors: count(({ actual }) => actual === 'error'),
    opened,
    wanted,
    precision: ratio(hits, opened),
    recall: ratio(hits, wanted),
    calls: durations.length,
    medianMs: percentile(0.5),
    p95Ms: percentile(0.95),
    costMicros: results.reduce((sum, { costMicros }) => sum + costMicros, 0),
  }
}
