import type { Verification, VerifyStep } from '@remit/core'
import { allowMatcher } from '../check/path-matchers.ts'
import { withImport } from '../check/with-import.ts'
import { commitId } from '../mirror/names.ts'
import { preparationOf, prepare as prepareIn } from '../prepare/prepare.ts'
import type { Run } from '../runs/run.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import type { Workspace } from '../workspace/open-workspace.ts'
import { runCommand, type Failure } from '../workspace/run-command.ts'
import { checkoutImport, createWorktree, type Work } from '../worktree/worktree.ts'

/** The commands that a change to these paths has to pass. */
export function commandsFor(steps: VerifyStep[], changed: string[]): string[] {
  const due = steps.filter(({ paths }) => {
    const matches = paths && allowMatcher(paths)
    return !matches || changed.some((path) => matches(path, false))
  })
  return [...new Set(due.map(({ run }) => run))]
}

/**
 * Runs `verify` on exactly the commit that would leave, in a slot that no agent has touched. What
 * fails is run on the base too, and a failure that the change caused is the one reported.
 */
export async function verify(
  run: Run,
  workspace: Workspace,
  work: Work,
  signal: AbortSignal,
): Promise<Verification> {
  const { prepare, services, verify: steps } = run.repository
  if (steps.length === 0) return { result: 'not-configured' }
  const { base, changed } = await compareWithBase(run, workspace, work)
  const commands = commandsFor(steps, changed)
  if (commands.length === 0) return { result: 'not-configured', unmatched: true }

  async function failuresIn(fill: (spec: SandboxSpec) => Promise<void>, due: string[]) {
    using slot = await run.slots.open(run.ticket.repository, run.repository)
    await fill(slot.offline)
    const unprepared = await prepareIn({ ...preparationOf(run), signal }, slot)
    const failures: Failure[] = unprepared ? [unprepared] : []
    for (const command of unprepared ? [] : due) {
      const failure = await runCommand(run, slot, command, signal, services)
      if (failure) failures.push(failure)
    }
    for (const host of slot.blocked) workspace.slot.blocked.add(host)
    return failures
  }

  const failures = await failuresIn((spec) => checkoutImport(spec, work, signal), commands)
  const [first] = failures
  if (!first) return { result: 'passed', command: commands.join(' && ') }

  const due = commands.filter((command) => failures.some((it) => it.command === command))
  const { committer } = workspace.survey
  const checkout = { branch: 'base', commit: base, committer, tracking: {} }
  const key = JSON.stringify([base, prepare, due])
  const before =
    workspace.baseFailures.get(key) ??
    (await failuresIn((spec) => createWorktree(spec, checkout, signal), due))
  workspace.baseFailures.set(key, before)
  const failedBefore = (command?: string) => before.some((it) => it.command === command)
  const caused = failures.find(({ command }) => !failedBefore(command))
  if (!caused) return { result: 'failed', ...first, base: 'failed' }
  // On a base that cannot be prepared, the command never ran.
  return { result: 'failed', ...caused, ...(!failedBefore(prepare) && { base: 'passed' as const }) }
}

/** On a branch of Remit's own the whole pull request is the change; on another, what Remit adds. */
function compareWithBase({ ticket }: Run, { slot, survey }: Workspace, work: Work) {
  const { branch, baseBranch, detour } = survey.destination
  const isOwn = branch === ticket.branch && detour !== 'fork'
  const tip = commitId((isOwn && survey.tips[baseBranch]) || survey.start)
  return withImport(slot.mirror, work, async ({ git, commit }) => {
    const shared = await git(['merge-base', tip, commit], { mayDecline: true })
    const base = shared.stdout.toString().trim() || tip
    const { stdout } = await git(['diff-tree', '-r', '-z', '--name-only', base, commit])
    return { base, changed: stdout.toString().split('\0').slice(0, -1) }
  })
}
