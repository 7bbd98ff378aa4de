import type { Job, Store } from '@remit/store'

const MAX_QUIET_MS = 50
const MAX_HOLD_MS = 250

type Write = (enqueue: Store['enqueue']) => Promise<void>

/**
 * Runs writes, and enqueues their jobs after a pause that grows with the number of jobs. A single
 * job goes at once. A burst becomes one job for each key, as a job costs far more than an event.
 */
export function gatherJobs(enqueue: Store['enqueue']): (write: Write) => Promise<void> {
  const held: Job[] = []
  let firstAtMs = 0
  let timer: NodeJS.Timeout | undefined
  const flush = () => enqueue(held.splice(0))

  function schedule() {
    clearTimeout(timer)
    if (held.length === 0) return
    const leftMs = firstAtMs + MAX_HOLD_MS - performance.now()
    const waitMs = Math.min(held.length - 1, MAX_QUIET_MS, leftMs)
    if (waitMs <= 0) flush()
    else timer = setTimeout(flush, waitMs).unref()
  }

  return (write) => {
    clearTimeout(timer)
    return write((jobs) => {
      if (held.length === 0) firstAtMs = performance.now()
      held.push(...jobs)
    }).finally(schedule)
  }
}
