// How files get to a `prepare` that runs apart from the worktree, and how its results come back.
import { HOME, PREPARED, SLOT, WORKTREE } from '../sandbox/inside/paths.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import { ENTER, runScript } from '../worktree/run-script.ts'

const STAGED = `${SLOT}/prepared`

// Nothing but names, modes and contents, so that the same files give the same bytes.
const PACK = `${ENTER}
GIT_LITERAL_PATHSPECS=0 git ls-files -z --deduplicate -- "$@" >/tmp/inputs
tar -c --null --no-recursion --ignore-failed-read -T /tmp/inputs \
  --format=gnu --mtime=@0 --owner=0 --group=0 --numeric-owner`

/** The worktree's tracked files that match, as they are now, in a tar archive. */
export const packInputs = (spec: SandboxSpec, globs: string[], signal: AbortSignal) =>
  runScript(spec, PACK, { args: globs.map((glob) => `:(glob)${glob.replace(/^\/+/, '')}`), signal })

export const unpackInputs = (spec: SandboxSpec, archive: Uint8Array, signal: AbortSignal) =>
  runScript(spec, `mkdir ${WORKTREE}; tar -x --touch --no-same-owner -C ${WORKTREE}`, {
    input: archive,
    signal,
  })

const COPY = `
if [ -e ${STAGED} ]; then chmod -R u+rwX ${STAGED}; rm -rf ${STAGED}; fi
mkdir ${STAGED}
cp -a --reflink=auto ${PREPARED}/repo ${PREPARED}/home ${STAGED}`

/** Copies a prepared slot to a place beside the worktree. The copy shares nothing with it. */
export const copyTree = (from: SandboxSpec, to: SandboxSpec, signal: AbortSignal) =>
  runScript({ ...to, preparedDir: from.slotDir }, COPY, { signal })

const GRAFT = `
is_there() { [ -e "$1" ] || [ -L "$1" ]; }
is_directory() { [ -d "$1" ] && [ ! -L "$1" ]; }
graft() {
  for from in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    to=$2/\${from##*/}
    if ! is_there "$from" || [ "$to" = ${WORKTREE}/.git ]; then continue
    elif ! is_there "$to"; then mv -T -- "$from" "$to"
    elif is_directory "$from" && is_directory "$to"; then graft "$from" "$to"
    fi
  done
}
graft ${STAGED}/repo ${WORKTREE}
graft ${STAGED}/home ${HOME}
rm -rf ${STAGED}`

/** Moves the copy into the worktree and the home directory. What is there already stays. */
export const graftTree = (spec: SandboxSpec, signal: AbortSignal) =>
  runScript(spec, GRAFT, { signal })
