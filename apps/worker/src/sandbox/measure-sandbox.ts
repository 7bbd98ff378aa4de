import { readdirSync, readFileSync, statSync } from 'node:fs'
import { statfs } from 'node:fs/promises'
import { execa } from 'execa'

/** What counts as a process's own: not the files that it maps, which the kernel can drop. */
const MEMORY_FIELDS = ['RssAnon', 'RssShmem', 'VmSwap']

const NEAR_MEGABYTES = 1024
const WALK_EVERY_MS = 60_000

/** Reads a sandbox's own /proc, which lists all that is inside and nothing else. */
export function measureProcesses(firstPid: number) {
  const proc = `/proc/${firstPid}/root/proc`
  // In its first moments it still has the machine's.
  const pids = unlessGone(() =>
    statSync(proc).dev === statSync('/proc').dev ? [] : readdirSync(proc),
  )
  const used = { memoryMegabytes: 0, processes: 0 }
  for (const pid of pids?.filter((name) => /^\d+$/.test(name)) ?? []) {
    const status = unlessGone(() => readFileSync(`${proc}/${pid}/status`, 'latin1')) ?? ''
    const field = (name: string) =>
      Number(new RegExp(`\n${name}:\\s+(\\d+)`).exec(status)?.[1] ?? 0)
    used.processes += field('Threads')
    for (const name of MEMORY_FIELDS) used.memoryMegabytes += field(name) / 1024
  }
  return used
}

/**
 * Walking a large tree is costly, so while it is far from its limit the last figure is carried
 * forward by what the whole file system has grown since.
 */
export function makeDiskGauge(dir: string, limitMegabytes: number, signal: AbortSignal) {
  let last = { atMs: -Infinity, usedMegabytes: 0, freeMegabytes: 0 }
  return async () => {
    const { bfree, bsize } = await statfs(dir)
    const freeMegabytes = (bfree * bsize) / 1024 ** 2
    const estimate = last.usedMegabytes + Math.max(0, last.freeMegabytes - freeMegabytes)
    const isNear = estimate > limitMegabytes - NEAR_MEGABYTES
    if (isNear || performance.now() - last.atMs > WALK_EVERY_MS) {
      const usedMegabytes = await walk(dir, signal)
      last = { atMs: performance.now(), usedMegabytes, freeMegabytes }
    }
    return { diskMegabytes: last.usedMegabytes }
  }
}

/** `du` opens no file and follows no link, so it is safe in a directory that an agent writes. */
async function walk(dir: string, cancelSignal: AbortSignal): Promise<number> {
  // It fails over a file that goes as it looks, and still prints a total.
  const options = { reject: false, stderr: 'ignore', cancelSignal } as const
  const { stdout } = await execa('du', ['-sxm', '--', dir], options)
  return Number.parseInt(stdout, 10) || 0
}

function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch {
    return undefined
  }
}
