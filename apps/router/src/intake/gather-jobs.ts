import type { Job } from '@remit/store'

/** Jobs in a second. */
const QUIET_RATE = 10
const MAX_WAIT_MS = 240
const PAUSE_MS = 25

/**
 * Hands jobs on at once while they are few. Otherwise it gathers them for a millisecond for each
 * job of the last second, or until they pause, since many together cost little more than one.
 */
export function gatherJobs(start: (jobs: Job[]) => void): (jobs: Job[]) => void {
  const held: Job[] = []
  let rate = 0
  let countedAtMs = 0
  let timer: NodeJS.Timeout | undefined
  let pause: NodeJS.Timeout | undefined

  function flush() {
    for (const each of [timer, pause]) clearTimeout(each)
    timer = undefined
    start(held.splice(0))
  }

  return (jobs) => {
    const nowMs = performance.now()
    rate = rate * Math.exp((countedAtMs - nowMs) / 1000) + jobs.length
    countedAtMs = nowMs
    for (const job of jobs) held.push(job)
    if (!timer && rate <= QUIET_RATE) return flush()
    timer ??= setTimeout(flush, Math.min(rate, MAX_WAIT_MS)).unref()
    clearTimeout(pause)
    pause = setTimeout(flush, PAUSE_MS).unref()
  }
}
