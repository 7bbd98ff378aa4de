import { commitId } from '../mirror/names.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import { ENTER, PREPARED_INDEX, runScript } from './run-script.ts'

const REMEMBER = `${ENTER} copy_index; aside add -u; aside write-tree`

const PUT_BACK = `${ENTER}
copy_index
aside diff-index -z --name-only --diff-filter=a "$1" -- >/tmp/changed
aside read-tree "$1"
aside checkout-index -f -z --stdin </tmp/changed
`

/**
 * Runs `prepare` so that nothing it does counts as the agent's change: tracked files that it rewrote
 * are put back, and new ones are ignored. Only for a worktree in which no agent is at work.
 */
export async function withoutTraces<T>(spec: SandboxSpec, prepare: () => Promise<T>): Promise<T> {
  const tree = commitId((await runScript(spec, REMEMBER)).toString().trim())
  const result = await prepare()
  await runScript(spec, PUT_BACK, { args: [tree] })
  await ignoreUntracked(spec)
  return result
}

const NOTE_UNTRACKED = String.raw`${ENTER}
git ls-files -z --others --exclude-standard --directory --no-empty-directory >/tmp/new
xargs -0 -r sh -c 'for p; do [ ! -f "$p" ] || [ -L "$p" ] || printf "%s\0" "$p"; done' sh </tmp/new |
  GIT_INDEX_FILE=${PREPARED_INDEX} git update-index --add --info-only -z --stdin
cat /tmp/new`

/**
 * A new file is ignored until it changes, as a first lockfile may. A new directory is ignored for
 * good, since tools write all the time in the likes of `.venv`.
 */
export async function ignoreUntracked(spec: SandboxSpec): Promise<void> {
  // Latin-1 carries any bytes there and back.
  const paths = (await runScript(spec, NOTE_UNTRACKED)).toString('latin1').split('\0').slice(0, -1)
  if (paths.length === 0) return
  const patterns = paths.map(
    (path) => `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '[[:cntrl:]]')}\n`,
  )
  await runScript(spec, `${ENTER} mkdir -p .git/info; cat >>.git/info/exclude`, {
    input: Buffer.from(`\n${patterns.join('')}`, 'latin1'),
  })
}
