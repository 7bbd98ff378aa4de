import type { Job } from '@remit/core/store'

const WINDOW_MS = 1000
/** In one window. Several times what the busiest team says. */
const FLOOD = 200
const WINDOWS_PER_PASS = 5

/**
 * Passes jobs on at once, except in a flood, when each key's are passed on after a second, then
 * every five, and at its end. The gate then takes many Triggers at a pass, and leaves the processor
 * to deliveries, which cannot wait. The sweep finds what is held, and may enqueue it sooner.
 */
export function gatherFloods(enqueue: (jobs: Job[]) => void): (jobs: Job[]) => void {
  const held = new Map<string, Job>()
  let count = 0
  let isFlooded = false
  let floodedWindows = 0
  let window: NodeJS.Timeout | undefined

  function endWindow() {
    isFlooded = count > FLOOD
    count = 0
    window = isFlooded ? setTimeout(endWindow, WINDOW_MS).unref() : undefined
    floodedWindows = isFlooded ? floodedWindows + 1 : 0
    if (isFlooded && floodedWindows % WINDOWS_PER_PASS !== 1) return
    if (held.size > 0) enqueue([...held.values()])
    held.clear()
  }

  return (jobs) => {
    window ??= setTimeout(endWindow, WINDOW_MS).unref()
    count += jobs.length
    isFlooded ||= count > FLOOD
    if (isFlooded) for (const job of jobs) held.set(job.key, job)
    else enqueue(jobs)
  }
}
