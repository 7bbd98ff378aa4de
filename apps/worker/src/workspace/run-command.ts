import { stripVTControlCharacters } from 'node:util'
import type { Service } from '@remit/core'
import type { Run } from '../runs/run.ts'
import { runShell } from '../sandbox/sandbox.ts'
import type { Slot } from '../slots/slots.ts'

const MAX_OUTPUT_CHARS = 4000

export interface Failure {
  command: string
  /** Only its end. */
  output: string
}

/** Runs a repository's `prepare` or `verify`, once these services are ready. Null if it passes. */
export async function runCommand(
  { repository: { timeoutMinutes }, secrets }: Pick<Run, 'repository' | 'secrets'>,
  slot: Slot,
  command: string,
  signal: AbortSignal,
  services: Service[] = [],
): Promise<Failure | null> {
  const timeoutSeconds = timeoutMinutes * 60
  const result = await runShell(slot.online, command, { timeoutSeconds, signal, services })
  if (result.exitCode === 0) return null
  const end = result.timedOut
    ? `[ended after ${timeoutMinutes} minutes]`
    : `[exit code ${result.exitCode}]`
  const output = secrets.mask(stripVTControlCharacters(result.output)).slice(-MAX_OUTPUT_CHARS)
  return { command, output: `${output.trimEnd()}\n${end}`.trimStart() }
}
