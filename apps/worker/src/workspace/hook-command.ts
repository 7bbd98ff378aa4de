import type { Service } from '@remit/core'
import { WORKTREE } from '../sandbox/inside/paths.ts'
import type { RunDir } from './run-dirs.ts'
import { runCommand, type CommandContext, type Failure } from './setup.ts'

/** Runs a commit hook or its set-up, with the repository's own tools on `PATH`. Null if it passes. */
export async function runHookCommand(
  context: CommandContext,
  runDir: RunDir,
  command: string,
  { argument = '', services = [] }: { argument?: string; services?: Service[] } = {},
): Promise<Failure | null> {
  const start = `PATH="${WORKTREE}/node_modules/.bin:$PATH:$HOME/.local/bin"; set -- ${argument}`
  const env = { HUSKY_GIT_PARAMS: argument, GIT_PARAMS: argument }
  const failure = await runCommand(context, runDir, `${start}\n${command}`, { services, env })
  return failure && { ...failure, command }
}
