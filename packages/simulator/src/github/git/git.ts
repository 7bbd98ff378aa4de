import { devNull } from 'node:os'
import { execa } from 'execa'

/** Git as a server runs it: blind to the configuration of whoever started the stand-in. */
export const runGit = execa({
  extendEnv: false,
  env: { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' },
})

export async function git(directory: string, ...args: string[]): Promise<string> {
  return (await runGit('git', args, { cwd: directory })).stdout
}

/** For output in which the final newline matters. */
export async function gitVerbatim(directory: string, ...args: string[]): Promise<string> {
  return (await runGit('git', args, { cwd: directory, stripFinalNewline: false })).stdout
}

/** Branches and tags by full name, with the commits they point at. */
export async function listRefs(directory: string): Promise<Map<string, string>> {
  const format = '--format=%(objectname) %(refname)'
  const listed = await git(directory, 'for-each-ref', format, 'refs/heads', 'refs/tags')
  const lines = listed.split('\n').filter(Boolean)
  return new Map(lines.map((line) => [line.slice(41), line.slice(0, 40)]))
}

/** How many commits `to` has that `from` lacks. */
export async function countCommits(directory: string, from: string, to: string): Promise<number> {
  return Number(await git(directory, 'rev-list', '--count', `${from}..${to}`))
}
