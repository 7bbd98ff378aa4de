import type { Verification } from '@remit/core'
import type { Run } from '../runs/run.ts'
import { runCommand } from '../workspace/run-command.ts'
import { checkoutImport, type Work } from '../worktree/worktree.ts'

/** Runs `verify` on exactly the commit that would leave, in a slot that no agent has touched. */
export async function verify(run: Run, work: Work, signal: AbortSignal): Promise<Verification> {
  const { prepare } = run.repository
  const command = run.repository.verify.map((step) => step.run).join(' && ')
  if (!command) return { result: 'not-configured' }

  await using slot = await run.slots.open(run.ticket, run.repository)
  await checkoutImport(slot.offline, work, signal)
  const failure =
    (prepare && (await runCommand(run, slot, prepare, signal))) ||
    (await runCommand(run, slot, command, signal))
  return failure ? { result: 'failed', ...failure } : { result: 'passed', command }
}
