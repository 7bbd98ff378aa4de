import { setTimeout } from 'node:timers/promises'
import { TimedOut } from './explain-failure.ts'

/** About a minute in all. */
const WAITS_MS = [250, 500, 1000, 2000, 4000, 8000, 15_000, 30_000]

/**
 * Gives a write's result. GitHub takes no idempotency key, and may store a write after it has timed
 * out. So its effect is watched for with `find` before the failure is passed on for a retry.
 */
export async function seeThrough<Result>(
  write: Promise<Result>,
  find: () => Promise<Result | null>,
): Promise<Result> {
  try {
    return await write
  } catch (error) {
    if (!(error instanceof TimedOut)) throw error
    const giveUpAtMs = performance.now() + WAITS_MS.reduce((sum, ms) => sum + ms)
    for (const waitMs of WAITS_MS) {
      await setTimeout(waitMs, null, { ref: false })
      const found = await find().catch(() => null)
      if (found) return found
      // Where reads hang too, they have used up the time.
      if (performance.now() > giveUpAtMs) break
    }
    throw error
  }
}
