import { branchRef, commitId } from '../mirror/names.ts'
import { HOME, WORKTREE } from '../sandbox/inside/paths.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import type { Checkout } from './create-worktree.ts'
import { ENTER, runScript } from './run-script.ts'
import { trackingUpdates } from './update-tracking.ts'

const TAKE_OVER = String.raw`
cd ${WORKTREE}
printf 'ref: %s\n' "$1" >.git/HEAD
git -c core.hooksPath=/dev/null update-ref --stdin -z
[ "$2" != "$3" ] || exit 0
# Attributes decide how files are written, also those that have not changed.
GIT_LITERAL_PATHSPECS=0 git diff-tree -r --quiet "$2" "$3" -- ':(glob)**/.gitattributes' ||
  git read-tree -u --reset "$(git hash-object -t tree /dev/null)"
git -c checkout.workers=2 read-tree -u --reset HEAD`

/** Makes of a worktree that was created as `from`, and never worked in, what `to` would create. */
export async function takeOverWorktree(
  spec: SandboxSpec,
  from: Checkout,
  to: Checkout,
  signal: AbortSignal,
): Promise<void> {
  const ref = branchRef(to.branch)
  const removal = from.branch === to.branch ? '' : `delete ${branchRef(from.branch)}\0\0`
  await runScript(spec, TAKE_OVER, {
    args: [ref, commitId(from.commit), commitId(to.commit)],
    input: `${removal}update ${ref}\0${to.commit}\0\0${trackingUpdates(to.tracking)}`,
    signal,
  })
}

/** Spares the next git command from reading every file. */
export async function refreshIndex(spec: SandboxSpec): Promise<void> {
  await runScript(spec, `${ENTER} git update-index -q --refresh --force-write-index || true`)
}

/** Deletes the worktree, and what is in the home directory. */
export async function emptySlot(spec: SandboxSpec): Promise<void> {
  const remove = `rm -rf ${WORKTREE} ${HOME}`
  await runScript(spec, `${remove} || { chmod -R u+rwX ${WORKTREE} ${HOME} || true; ${remove}; }`)
}
