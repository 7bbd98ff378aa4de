import { addAbortListener } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Context } from '@deepseek-ai/cordis'
import type { JobHooks } from '@deepseek-ai/dsh-jobs'
import type { ShellProcess } from '@deepseek-ai/dsh-shell'
import { defineTool, type ToolDefinition } from '@deepseek-ai/dsh-tools'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import { textOutput } from './text-output.ts'

/** The longest that a command keeps the agent from hearing new messages. */
export const FOREGROUND_MS = 5000

/**
 * DSH's own `bash` kills a slow command. Ours lets it go on as a background job, until `jobMs`.
 * A command starts once `untilReady` resolves, and what that gives goes before its output.
 */
export function bashTool(
  ctx: Context,
  env: Record<string, string>,
  jobMs: number,
  untilReady: (command: string, signal: AbortSignal) => Promise<string>,
): ToolDefinition {
  return defineTool({
    name: 'bash',
    description:
      `Run a command in a new shell in ${WORKTREE}, with no stdin. ` +
      `One still running after ${FOREGROUND_MS / 1000} s goes on as a background job.`,
    parameters: { command: { type: 'string', required: true } },
    output: textOutput,
    async execute({ command }, { agent, signal }) {
      const warning = await untilReady(command, signal)

      const request = { command: throughAPipe(command), workdir: WORKTREE, env }
      const shell = ctx.shell.start(ctx.shell.resolve(request))
      const ending = endInTime(shell, jobMs)
      const listener = addAbortListener(signal, () => shell.kill())
      await Promise.race([shell.done, sleep(FOREGROUND_MS)])
      listener[Symbol.dispose]()

      if (shell.status !== 'running') {
        const outcome = await ending
        return `${warning}${newOutput(shell)}[${outcome}]`
      }
      try {
        const run = () => asJob(shell, ending)
        const id = ctx.jobs.start({ kind: 'bash', label: command, owner: agent, run })
        return `${warning}${newOutput(shell)}[still running as job ${id}]`
      } catch (error) {
        shell.kill()
        throw error
      }
    },
  })
}

/** Keeps stdout and stderr in order, and lets `> /dev/stderr` work, which fails on Node's sockets. */
function throughAPipe(command: string): string {
  return `exec bash -c '${command.replaceAll("'", `'"'"'`)}' > >(exec cat) 2>&1`
}

/** Resolves to how the command ended. */
async function endInTime(shell: ShellProcess, jobMs: number): Promise<string> {
  let timedOut = false
  const timer = setTimeout(() => {
    timedOut = true
    shell.kill()
  }, jobMs)
  await shell.done
  clearTimeout(timer)
  return timedOut ? `timed out after ${jobMs / 1000} s` : outcome(shell)
}

function asJob(shell: ShellProcess, ending: Promise<string>): JobHooks {
  return {
    cancel: () => void shell.kill(),
    readOutput: () => newOutput(shell),
    done: ending.then((detail) => ({
      status: shell.status === 'killed' ? 'killed' : 'completed',
      detail,
    })),
  }
}

function newOutput(shell: ShellProcess): string {
  const { delta, lossy, stdoutSpillPath: file } = shell.readOutput()
  const notice = lossy ? `[earlier output cut${file ? `; all of it is in ${file}` : ''}]\n` : ''
  return notice + delta + (delta === '' || delta.endsWith('\n') ? '' : '\n')
}

function outcome({ exitCode, signal }: ShellProcess): string {
  if (signal) return `killed by ${signal}`
  return exitCode === null ? 'did not start' : `exit code: ${exitCode}`
}
