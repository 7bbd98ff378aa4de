// Runs the repository's commit hooks on a submission, in a run directory that no agent has touched.
import type { HookFailure } from '@remit/core'
import type { Work } from '../../git/formats.ts'
import { amendToStaged, MESSAGE_FILE, readMessage, stageChange } from '../../git/sandboxed/amend.ts'
import { replaceWithInstalled } from '../../git/sandboxed/installed-files.ts'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import { writeInSandbox } from '../../sandbox/sandbox.ts'
import type { CommitHooks } from '../../workspace/detect/hooks.ts'
import { allowHookRepositories } from '../../workspace/git-dependencies.ts'
import { runHookCommand } from '../../workspace/hook-command.ts'
import { checkOutClean, hasInstall, type BuildContext } from '../../workspace/install.ts'
import type { InstallCache } from '../../workspace/install-cache.ts'
import type { Failure } from '../../workspace/setup.ts'
import type { Workspace } from '../../workspace/workspace.ts'

/** With these causes, a failure is of the sandbox and not of the change. */
const CANNOT_RUN = ['tool', 'host', 'version', 'limit', 'timeout']
/** The shell's code for a command that does not exist. */
const NOT_FOUND = /\[exit code 127\]$/

interface Change {
  hooks: CommitHooks
  work: Work
  /** The commits that the new ones build on. */
  bases: string[]
  /** Of the new commits, by id. */
  messages: Map<string, string>
}

/** `work` has what a formatter changed, and `messages` what a commit-msg hook did. */
interface Hooked extends Pick<Change, 'work' | 'messages'> {
  failure?: HookFailure
}

/**
 * The pre-commit hook sees the whole change as staged, whoever committed it, and the commit-msg hook
 * each message.
 */
export async function runHooks(
  build: BuildContext,
  installs: InstallCache,
  workspace: Workspace,
  { hooks, work, bases, messages }: Change,
): Promise<Hooked> {
  const { repository, signal } = build
  using runDir = await workspace.runDir.standby.take(build, 'hooks')
  using cleanup = new DisposableStack()
  cleanup.defer(() => {
    for (const host of runDir.blocked) workspace.runDir.blocked.add(host)
  })
  const { offline } = runDir
  await checkOutClean(build, runDir, work)
  await allowHookRepositories(build, runDir)
  const installed = hasInstall(build)
    ? await installs.stage(build, work, runDir, { needsCaches: true })
    : null
  if (installed) await replaceWithInstalled(offline, signal)
  const hasStaged = await stageChange(offline, workspace.remoteState.destination.branch, bases)

  const run = (command: string, argument = '', services = repository.services) =>
    runHookCommand(build, runDir, command, { argument, services })
  const describe = (hook: string, { command, output, cause }: Failure, hasRun: boolean) => {
    const lacksSomething =
      CANNOT_RUN.includes(cause?.kind ?? '') || NOT_FOUND.test(output) || installed?.failure
    return { hook, command, output, cause, hasRun: hasRun && !lacksSomething }
  }
  const notReady = hooks.setUp && (await run(hooks.setUp, '', []))
  if (notReady) return { work, messages, failure: describe(hooks.tool, notReady, false) }

  const result: Hooked = { work, messages: new Map(messages) }
  const preCommit = hasStaged && hooks['pre-commit']
  if (preCommit) {
    const collect = () => amendToStaged(offline, work.commit, workspace.publishedCommits())
    let failure = await run(preCommit)
    let amended = await collect()
    // A hook that formats files often fails for that reason alone, and passes when it is run again.
    if (failure && amended) {
      failure = await run(preCommit)
      amended = await collect()
    }
    result.work = amended ?? work
    if (failure) result.failure = describe('pre-commit', failure, true)
  }
  const commitMsg = hooks['commit-msg']
  if (!commitMsg || result.failure?.hasRun) return result
  for (const [id, message] of messages) {
    await writeInSandbox(offline, `${WORKTREE}/${MESSAGE_FILE}`, message, signal)
    const failure = await run(commitMsg, MESSAGE_FILE, [])
    if (failure) return { ...result, failure: describe('commit-msg', failure, true) }
    result.messages.set(id, (await readMessage(offline)) || message)
  }
  return result
}
