import { setTimeout as sleep } from 'node:timers/promises'
import type { RepositoryPolicy } from '@remit/core'
import { makeDiskGauge, measureProcesses } from './measure-sandbox.ts'

export type SandboxLimits = RepositoryPolicy['sandbox']

const PROCESSES_EVERY_MS = 100
const DISK_EVERY_MS = 1000
/** The wait after a slow measurement is this many times as long as it took. */
const REST_FACTOR = 10
const MAX_REST_MS = 30_000

const UNITS = {
  memoryMegabytes: 'MB of memory',
  processes: 'processes and threads',
  diskMegabytes: 'MB of disk',
}

/** Resolves with what to tell people once a sandbox is past a limit, and rejects on abort. */
export function watchLimits(
  { firstPid, slotDir }: { firstPid: number; slotDir: string },
  limits: SandboxLimits,
  signal: AbortSignal,
): Promise<string> {
  async function poll(everyMs: number, measure: () => Promise<Partial<SandboxLimits>>) {
    for (let restMs = everyMs; ;) {
      await sleep(restMs, null, { signal })
      const startedAt = performance.now()
      const used = await measure()
      for (const key of ['memoryMegabytes', 'processes', 'diskMegabytes'] as const) {
        if ((used[key] ?? 0) <= limits[key]) continue
        return (
          `Remit ended the sandbox, which used more than ${limits[key]} ${UNITS[key]}. ` +
          `That is the repository's sandbox.${key} in the Policy.`
        )
      }
      restMs = Math.min(
        Math.max(everyMs, REST_FACTOR * (performance.now() - startedAt)),
        MAX_REST_MS,
      )
    }
  }
  return Promise.race([
    poll(PROCESSES_EVERY_MS, async () => measureProcesses(firstPid)),
    poll(DISK_EVERY_MS, makeDiskGauge(slotDir, limits.diskMegabytes, signal)),
  ])
}
