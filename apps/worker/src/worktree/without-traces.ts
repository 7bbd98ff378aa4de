import { commitId } from '../mirror/names.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import { ENTER, runScript } from './run-script.ts'
import { ENTER_WORK } from './stage-work.ts'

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

/** A new file is ignored until it changes, as a first lockfile may. */
export async function ignoreUntracked(spec: SandboxSpec): Promise<void> {
  const script = `${ENTER_WORK}
    copy_index
    new_files >/tmp/made
    mark_installed /tmp/made
    : >.git/remit-looked`
  await runScript(spec, script)
}
