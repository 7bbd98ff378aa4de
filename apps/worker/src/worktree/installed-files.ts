import { HOME, STAGED, WORKTREE } from '../sandbox/inside/paths.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import { hideCredentials } from './hide-credentials.ts'
import { ENTER, runScript } from './run-script.ts'
import { ignoreUntracked } from './without-traces.ts'

const MOVE_IN = `
is_there() { [ -e "$1" ] || [ -L "$1" ]; }
is_directory() { [ -d "$1" ] && [ ! -L "$1" ]; }
graft() {
  for from in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    to=$2/\${from##*/}
    if ! is_there "$from" || [ "$to" = ${WORKTREE}/.git ]; then continue
    elif is_directory "$from" && is_directory "$to"; then graft "$from" "$to"
    elif ! is_there "$to"; then mv -T -- "$from" "$to"
    elif [ "$mode" = replace ]; then rm -rf -- "$to"; mv -T -- "$from" "$to"
    fi
  done
}
mode=$1
graft ${STAGED}/repo ${WORKTREE}
graft ${STAGED}/home ${HOME}
rm -rf ${STAGED}`

/** Moves what is staged into a checkout that no agent works in, over the files that are there. */
export async function replaceWithInstalled(spec: SandboxSpec, signal: AbortSignal): Promise<void> {
  await runScript(spec, MOVE_IN, { args: ['replace'], signal })
}

/**
 * Moves what is staged into an agent's worktree and home, where files that are there already stay.
 * None of it counts as the agent's change. Returns the credential files among it, which are hidden.
 */
export async function addInstalled(
  spec: SandboxSpec,
  { base, reveal, signal }: { base: string; reveal: string[]; signal: AbortSignal },
): Promise<string[]> {
  await runScript(spec, MOVE_IN, { args: ['keep'], signal })
  await ignoreUntracked(spec)
  return hideCredentials(spec, base, reveal)
}

/** Once its agent has gone, strips a worktree of git and of all that a checkpoint holds. */
export async function keepOnlyInstalled(spec: SandboxSpec): Promise<void> {
  const script = `${ENTER}
    stage_work --ignore-errors || [ $? = 1 ]
    aside ls-files -z | xargs -0 -r rm -rf --
    rm -rf .git`
  await runScript(spec, script)
}
