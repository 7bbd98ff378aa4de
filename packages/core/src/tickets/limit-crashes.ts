import type { StopReason } from './ticket-state.ts'

/** After this many Runs in a row have crashed or lost their worker, the Ticket is the suspect. */
export const MAX_CRASHES = 3

const counts = (reason: StopReason) =>
  reason.kind === 'lease-expired' || (reason.kind === 'crashed' && reason.retry === 'counted')

/** How a Run ends, given how those before it did, newest first. */
export function limitCrashes(reason: StopReason, earlier: StopReason[]): StopReason {
  const latest = [reason, ...earlier].slice(0, MAX_CRASHES)
  if (latest.length < MAX_CRASHES || !latest.every(counts)) return reason
  const last = reason.kind === 'crashed' ? reason.detail : 'Its worker vanished.'
  return { kind: 'crashed', detail: `${MAX_CRASHES} Runs in a row have crashed. ${last}` }
}
