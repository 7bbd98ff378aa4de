import { readFileSync } from 'node:fs'
import { hostProgram, PRLIMIT } from './host-programs.ts'
import type { SandboxSpec } from './spec.ts'

/**
 * Goes before a command, to have the kernel hold it between two measurements. It is above the limits,
 * so that passing one is seen and named. Root is exempt from `nproc`, and `fsize` is for each file.
 */
export function backstop({ limits, image }: SandboxSpec): string[] {
  if (!limits) return []
  const { processes, diskMegabytes } = limits
  const own = readFileSync('/proc/self/limits', 'utf8')
  // Nobody may raise a hard limit.
  const atMostOurs = (name: string, wanted: number) =>
    Math.min(wanted, Number(new RegExp(`Max ${name} +\\S+ +(\\d+)`).exec(own)?.[1] ?? Infinity))
  return [
    ...(image ? hostProgram('prlimit') : [PRLIMIT]),
    `--nproc=${atMostOurs('processes', 2 * processes)}`,
    `--fsize=${atMostOurs('file size', 2 * diskMegabytes * 1024 ** 2)}`,
    '--core=0',
    '--',
  ]
}
