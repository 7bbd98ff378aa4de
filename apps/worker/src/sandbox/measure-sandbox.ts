import { readdirSync, readFileSync, statSync } from 'node:fs'
import { execa } from 'execa'

/** What counts as a process's own: not the files that it maps, which the kernel can drop. */
const MEMORY_FIELDS = ['RssAnon', 'RssShmem', 'VmSwap']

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

/** `du` opens no file and follows no link, so it is safe in a directory that an agent writes. */
export async function measureDisk(dir: string, cancelSignal: AbortSignal) {
  // It fails over a file that goes as it looks, and still prints a total.
  const options = { reject: false, stderr: 'ignore', cancelSignal } as const
  const { stdout } = await execa('du', ['-sxm', '--', dir], options)
  return { diskMegabytes: Number.parseInt(stdout, 10) || 0 }
}

function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch {
    return undefined
  }
}
