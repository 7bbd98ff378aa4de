import { relative, resolve } from 'node:path'
import { defineTool, type ToolDefinition } from '@deepseek-ai/dsh-tools'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import { gitLines } from './git.ts'
import { textOutput } from './text-output.ts'

const MAX_LINES = 200
const MAX_LINE_CHARS = 300
const NAMES_UNICODE = /\P{ASCII}|\\[pPX]|\\x\{/u

/** DSH's own search needs ripgrep. These need only git, and skip what it ignores. */
export const searchTools: ToolDefinition[] = [
  defineTool({
    name: 'grep',
    description: 'Search file contents by Perl regex, in a `path` or files matching `include`.',
    parameters: {
      pattern: { type: 'string', required: true },
      path: { type: 'string' },
      include: { type: 'string' },
    },
    output: textOutput,
    isConcurrencySafe: () => true,
    async execute({ pattern, path = '.', include }, { signal }) {
      const where = include ? pathspecs(path, include) : [`:(literal)${fromRoot(path)}`]
      // `^` and `$` match where `read` shows a line's ends: after a BOM, and before a CR.
      const regex = `(*ANYCRLF)${pattern.replace(/^\^/, '^(?:\uFEFF)?')}`
      // In UTF-8 mode, not even `.*` matches the bytes of another encoding.
      const env = { LC_ALL: NAMES_UNICODE.test(pattern) ? 'C.UTF-8' : 'C' }
      return listed(
        await gitLines(['grep', '--untracked', '-nIP', '-e', regex, '--', ...where], signal, env),
      )
    },
  }),
  defineTool({
    name: 'glob',
    description: 'List files matching a glob such as `src/**/*.ts`.',
    parameters: { pattern: { type: 'string', required: true } },
    output: textOutput,
    isConcurrencySafe: () => true,
    async execute({ pattern }, { signal }) {
      const args = ['ls-files', '-co', '--exclude-standard', '--', ...pathspecs('.', pattern)]
      return listed(await gitLines(args, signal))
    },
  }),
]

const fromRoot = (...paths: string[]) => relative(WORKTREE, resolve(WORKTREE, ...paths)) || '.'

/** A bare name matches at any depth. Git has no `{a,b}`, which models write. */
function pathspecs(directory: string, glob: string): string[] {
  const braces = /\{([^{}]*,[^{}]*)\}/.exec(glob)
  if (!braces?.[1])
    return [`:(glob)${fromRoot(directory, glob.includes('/') ? glob : `**/${glob}`)}`]
  return braces[1].split(',').flatMap((choice) =>
    pathspecs(
      directory,
      glob.replace(braces[0], () => choice),
    ),
  )
}

function listed(lines: string[]): string {
  // Cut between words, as half a secret would not be recognised.
  const shown = lines
    .slice(0, MAX_LINES)
    .map((line) =>
      line.length > MAX_LINE_CHARS
        ? `${line.slice(0, MAX_LINE_CHARS).replace(/[\w+/=-]+$/, '')}…`
        : line,
    )
  if (lines.length > MAX_LINES) shown.push('[more matches; narrow the search]')
  return shown.join('\n') || 'No matches.'
}
