import { appendFile, realpath } from 'node:fs/promises'
import { relative, resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import { gitLines } from './git.ts'
import { argument } from './text-output.ts'

/** Where a command writes text of its own: after `>` or `tee` on the line of a `cat` or the like. */
const WRITTEN_BY_SHELL =
  /\b(?:(?:cat|echo|printf)\b[^\n|;&>]{0,2000}>>?|tee +(?:-a )?) *["']?([^\s"'<>|;&()]+)/g

/**
 * Lists what `write` and `edit` change, so that Remit takes none of it for a tool's output, and
 * tells the agent when it has written a file that git ignores.
 */
export function trackWrites(ctx: Context): void {
  ctx.on('tools/post-execute', async ({ name, arguments: args }, result, next) => {
    const decision = await next()
    if (result.isError || decision.kind !== 'accept' || decision.value !== undefined)
      return decision
    const isFileTool = name === 'write' || name === 'edit'
    const named = isFileTool
      ? [argument(args, 'file_path')]
      : Array.from(argument(args, 'command').matchAll(WRITTEN_BY_SHELL), ([, path = '']) => path)
    const paths = (await Promise.all(named.map(inWorktree))).flat()
    if (paths.length === 0) return decision

    if (isFileTool) await appendFile(`${WORKTREE}/.git/remit-written`, `${paths[0]}\0`).catch(noGit)
    // Remit's own patterns do not apply to what has just been listed.
    const rules = isFileTool ? ['-c', 'core.excludesFile=/dev/null'] : []
    const ignored = await gitLines([...rules, 'check-ignore', '--', ...paths]).catch(noGit)
    if (ignored.length === 0) return decision
    const list = ignored.join(', ').replaceAll('<', '&lt;')
    const text = `\n<notice>Git ignores ${list}. If that belongs in the change, add it with git add -f.</notice>`
    const content = [...(decision.content ?? result.content), { type: 'text' as const, text }]
    return { ...decision, content }
  })
}

/** The file was written all the same, and `submit` reports a repository that is broken. */
const noGit = () => []

async function inWorktree(named: string): Promise<string[]> {
  const real = await realpath(resolve(WORKTREE, named)).catch(() => null)
  const path = real && relative(WORKTREE, real)
  return path && !/^(\.\.|\.git)(\/|$)/.test(path) ? [path] : []
}
