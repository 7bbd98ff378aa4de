import { stripVTControlCharacters } from 'node:util'
import type { Run } from '../runs/run.ts'
import { runShell } from '../sandbox/sandbox.ts'
import type { Slot } from '../slots/slots.ts'

const MAX_OUTPUT_CHARS = 4000

/** Runs a repository's `prepare` or `verify`. Returns the end of its output if it fails. */
export async function runCommand(
  { repository: { timeoutMinutes }, secrets }: Run,
  slot: Slot,
  command: string,
  signal: AbortSignal,
): Promise<{ command: string; output: string } | null> {
  const timeoutSeconds = timeoutMinutes * 60
  const result = await runShell(slot.online, command, { timeoutSeconds, signal })
  if (result.exitCode === 0) return null
  const end = result.timedOut
    ? `[ended after ${timeoutMinutes} minutes]`
    : `[exit code ${result.exitCode}]`
  const output = secrets.mask(stripVTControlCharacters(result.output)).slice(-MAX_OUTPUT_CHARS)
  return { command, output: `${output.trimEnd()}\n${end}`.trimStart() }
}
