import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { WORKTREE } from '../../sandbox/inside/paths.ts'

const MAX_CHARS = 256 * 1024
const TIMEOUT_MS = 20_000

/** The lines that git prints in the worktree, up to a size. Exit code 1 is "nothing found". */
export async function gitLines(
  args: string[],
  signal?: AbortSignal,
  env: Record<string, string> = {},
): Promise<string[]> {
  const git = spawn(
    'git',
    ['--no-optional-locks', '-c', 'core.quotePath=false', '-c', 'core.fsmonitor=', ...args],
    {
      cwd: WORKTREE,
      env: { ...process.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: TIMEOUT_MS,
      signal,
    },
  )
  let output = ''
  let errors = ''
  git.stdout.setEncoding('utf8').on('data', (chunk: string) => {
    output += chunk
    if (output.length > MAX_CHARS) git.kill()
  })
  git.stderr.setEncoding('utf8').on('data', (chunk: string) => (errors = chunk))
  const [exitCode] = await once(git, 'close')
  if (exitCode !== 0 && exitCode !== 1 && output.length <= MAX_CHARS) {
    throw new Error(errors.trim() || `git did not finish within ${TIMEOUT_MS / 1000} s.`)
  }
  return output.split(/\r?\n/).filter(Boolean)
}
