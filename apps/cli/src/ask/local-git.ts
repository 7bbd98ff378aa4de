import { existsSync } from 'node:fs'
import { execa } from 'execa'

/** `owner/name` is the Policy's repository, unless a directory is called that. */
export const isPath = (repo: string) => existsSync(repo) || !/^[\w-]+\/[\w.-]+$/.test(repo)

export type LocalGit = Awaited<ReturnType<typeof openRepository>>

/** Runs git in the user's own repository, from any directory of it. No call here writes its index. */
export async function openRepository(path: string) {
  const env = { GIT_OPTIONAL_LOCKS: '0', GIT_NO_REPLACE_OBJECTS: '1' }
  const top = await execa('git', ['-C', path, 'rev-parse', '--show-toplevel'], { reject: false })
  if (top.failed) {
    throw new Error(`${path} is not in a git repository. ${top.stderr || 'Is git installed?'}`)
  }
  const root = top.stdout
  const run = execa({ cwd: root, env })
  return {
    root,
    run,
    text: async (...args: string[]) => (await run('git', args)).stdout,
    /** Null if git says no. */
    async maybe(...args: string[]) {
      const { failed, stdout } = await run('git', args, { reject: false })
      return failed ? null : stdout
    },
  }
}
