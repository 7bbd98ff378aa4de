// Holds a sandbox to the Policy's limits on memory, processes and disk.
import { readdirSync, readFileSync, statfsSync, statSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import type { RepositoryPolicy } from '@remit/core'
import { execa } from 'execa'
import { orUndefined, textOf } from './host-paths.ts'
import { hostProgram, PRLIMIT } from './host-programs.ts'

export type SandboxLimits = RepositoryPolicy['sandbox']

const PROCESSES_EVERY_MS = 100
const DISK_EVERY_MS = 1000

/** The wait after a slow measurement is this many times as long as it took. */
const PAUSE_FACTOR = 10

const MAX_PAUSE_MS = 30_000
const NEAR_MEGABYTES = 1024
const FIRST_GROWTH_MEGABYTES = 100
const WALK_EVERY_MS = 60_000

const UNITS = {
  memoryMegabytes: 'MB of memory',
  processes: 'processes and threads',
  diskMegabytes: 'MB of disk',
}

/** Mapped files do not count, because the kernel can drop them. */
const MEMORY_FIELDS = ['RssAnon', 'RssShmem', 'VmSwap']

/** Resolves with a message for people once the sandbox exceeds a limit. Rejects on abort. */
export function watchLimits(
  { firstPid, runDirPath }: { firstPid: number; runDirPath: string },
  limits: SandboxLimits,
  signal: AbortSignal,
): Promise<string> {
  async function poll(everyMs: number, measure: () => Promise<Partial<SandboxLimits>>) {
    for (let pauseMs = everyMs; ;) {
      await sleep(pauseMs, null, { signal })
      const startedAt = performance.now()
      const used = await measure()
      for (const key of ['memoryMegabytes', 'processes', 'diskMegabytes'] as const) {
        if ((used[key] ?? 0) <= limits[key]) continue
        return (
          `Remit ended the sandbox, which used more than ${limits[key]} ${UNITS[key]}. ` +
          `That is the repository's sandbox.${key} setting.`
        )
      }
      const tookMs = performance.now() - startedAt
      pauseMs = Math.min(Math.max(everyMs, PAUSE_FACTOR * tookMs), MAX_PAUSE_MS)
    }
  }
  return Promise.race([
    poll(PROCESSES_EVERY_MS, async () => measureProcesses(firstPid)),
    poll(DISK_EVERY_MS, makeDiskGauge(runDirPath, limits.diskMegabytes, signal)),
  ])
}

/** Reads a sandbox's own /proc, which lists all that is inside and nothing else. */
function measureProcesses(firstPid: number) {
  const proc = `/proc/${firstPid}/root/proc`
  // Just after the start, this is still the host's /proc.
  const pids = orUndefined(() =>
    statSync(proc).dev === statSync('/proc').dev ? [] : readdirSync(proc),
  )
  const used = { memoryMegabytes: 0, processes: 0 }
  for (const pid of pids?.filter((name) => /^\d+$/.test(name)) ?? []) {
    const status = textOf(`${proc}/${pid}/status`)
    const field = (name: string) =>
      Number(new RegExp(`\n${name}:\\s+(\\d+)`).exec(status)?.[1] ?? 0)
    used.processes += field('Threads')
    for (const name of MEMORY_FIELDS) used.memoryMegabytes += field(name) / 1024
  }
  return used
}

/**
 * `du` is slow on a large tree. So it runs only once a minute, unless the last figure plus the
 * growth of the whole file system is near the limit. Before the first, a little growth is enough.
 */
function makeDiskGauge(dir: string, limitMegabytes: number, signal: AbortSignal) {
  const nearMegabytes = limitMegabytes - NEAR_MEGABYTES
  let last = { atMs: performance.now(), usedMegabytes: 0, freeMegabytes: freeSpace(dir) }
  let mayGrowBy = Math.min(FIRST_GROWTH_MEGABYTES, nearMegabytes)
  return async () => {
    const freeMegabytes = freeSpace(dir)
    const isNear = Math.max(0, last.freeMegabytes - freeMegabytes) > mayGrowBy
    if (isNear || performance.now() - last.atMs > WALK_EVERY_MS) {
      const usedMegabytes = await diskUsage(dir, signal)
      last = { atMs: performance.now(), usedMegabytes, freeMegabytes }
      mayGrowBy = nearMegabytes - usedMegabytes
    }
    return { diskMegabytes: last.usedMegabytes }
  }
}

/** In megabytes. A directory that is gone has none. */
function freeSpace(dir: string): number {
  const { bfree = 0, bsize = 0 } = orUndefined(() => statfsSync(dir)) ?? {}
  return (bfree * bsize) / 1024 ** 2
}

/** `du` opens no file and follows no link, so it is safe in a directory that an agent writes. */
async function diskUsage(dir: string, cancelSignal: AbortSignal): Promise<number> {
  // It fails if a file is deleted while it runs, but still prints a total.
  const options = { reject: false, stderr: 'ignore', cancelSignal } as const
  const { stdout } = await execa('du', ['-sxm', '--', dir], options)
  return Number.parseInt(stdout, 10) || 0
}

/** On a busy core, this gives a process about a tenth of another's share. */
const NICENESS = '10'

export const NICE = ['nice', '-n', NICENESS]

/**
 * Outside a cgroup that shares out the processor, Linux weighs whole sessions and ignores `nice`.
 * It refuses an ordinary user more than ten of these changes in a second, which only costs speed.
 */
export const lowerSession = (pid: number) =>
  orUndefined(() => writeFileSync(`/proc/${pid}/autogroup`, NICENESS))

/**
 * A `prlimit` prefix that bounds a command between two measurements. It allows twice the limits, so
 * that `watchLimits` sees and reports the excess. Root is exempt from `nproc`, and `fsize` is for
 * each file.
 */
export function kernelLimits({ processes, diskMegabytes }: SandboxLimits, isInImage: boolean) {
  const own = readFileSync('/proc/self/limits', 'utf8')
  // A process cannot raise its hard limit.
  const atMostOurs = (name: string, wanted: number) =>
    Math.min(wanted, Number(new RegExp(`Max ${name} +\\S+ +(\\d+)`).exec(own)?.[1] ?? Infinity))
  return [
    ...(isInImage ? hostProgram('prlimit') : [PRLIMIT]),
    `--nproc=${atMostOurs('processes', 2 * processes)}`,
    `--fsize=${atMostOurs('file size', 2 * diskMegabytes * 1024 ** 2)}`,
    '--core=0',
    '--',
  ]
}
