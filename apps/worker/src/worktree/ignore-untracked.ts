import type { SandboxSpec } from '../sandbox/sandbox.ts'
import { ENTER, runScript } from './run-script.ts'

/**
 * Has git ignore what `prepare` left behind. Call it before an agent works in the worktree, or its
 * new files are ignored too. Those that `restoreWorktree` brought back are safe.
 */
export async function ignoreUntracked(spec: SandboxSpec): Promise<void> {
  const list = `${ENTER} git ls-files -z --others --exclude-standard --directory --no-empty-directory`
  // Latin-1 carries any bytes there and back.
  const paths = (await runScript(spec, list)).toString('latin1').split('\0').slice(0, -1)
  if (paths.length === 0) return
  const patterns = paths.map(
    (path) => `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '[[:cntrl:]]')}\n`,
  )
  await runScript(spec, `${ENTER} mkdir -p .git/info; cat >>.git/info/exclude`, {
    input: Buffer.from(`\n${patterns.join('')}`, 'latin1'),
  })
}
