import { commitId, isCommitId } from '../mirror/names.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import { parseBundle, unpackInput } from './bundle.ts'
import { ENTER, REPORT_LINKS, runScript, WorktreeError } from './run-script.ts'
import { ENTER_WORK } from './stage-work.ts'

export interface SavedWorktree {
  head: string
  /** Commits that the mirror must have before it is restored. */
  needs: string[]
  /**
   * Null when everything is published. Its tip is `head`, or else a snapshot of the files, whose
   * parents are `head` and whatever was being merged.
   */
  bundle: Uint8Array | null
}

const SAVE = `${ENTER_WORK}
if [ -f .git/rebase-merge/orig-head ] || [ -f .git/rebase-apply/orig-head ]; then
  # Half-way through a rebase, HEAD lacks some of the commits.
  head=$(cat .git/rebase-*/orig-head)
  tip=$head
else
  tidy_commits "$@"
  tip=$head
  stage_work --ignore-errors
  if [ -f .git/MERGE_HEAD ] || ! aside diff-index --quiet --cached "$head" --; then
    tree=$(aside write-tree)
    merging=
    if [ -f .git/MERGE_HEAD ]; then merging=$(sed 's/^/-p /' .git/MERGE_HEAD); fi
    # Fixed dates give the same files the same snapshot.
    export GIT_AUTHOR_DATE='2000-01-01T00:00:00Z' GIT_COMMITTER_DATE='2000-01-01T00:00:00Z'
    tip=$(git commit-tree -m Snapshot -p "$head" $merging "$tree")
  fi
fi
echo "$head"
print_bundle "$tip" "$@"
`

// New files are marked as intended for adding, so that nothing takes them for leftovers.
const RESTORE = `${ENTER}
if [ "$3" = pack ]; then unpack; fi
git diff-tree -r -z --name-only --diff-filter=A "$head" "$2" -- >>.git/remit-written
git reset -q --hard "$1"
[ "$1" != "$2" ] || { ${REPORT_LINKS}; exit; }
merging=$(git rev-parse "$2^@" | sed 1d)
if [ -z "$merging" ]; then
  git read-tree -u --reset "$2"
  git reset -q -N "$1"
else
  # Merging again marks the conflicts as unresolved again.
  git merge -q --no-commit --no-ff --allow-unrelated-histories $merging || [ -f .git/MERGE_HEAD ]
  copy_index
  aside add -u
  aside read-tree -u --reset "$2"
  aside ls-files -z | except <(git ls-files -z) >/tmp/new
  if [ -s /tmp/new ]; then git add -f -N --pathspec-from-file=/tmp/new --pathspec-file-nul; fi
fi
# Until a submodule is checked out, only the index can say where it was moved to.
[ ! -f .gitmodules ] ||
  git ls-tree -rz "$2" | sed -zn '/^160000 /p' | git update-index -z --index-info
${REPORT_LINKS}
`

/**
 * Captures HEAD's commits, edits and new files, and leaves the agent's index and files alone.
 * Ignored files, stashes and other branches are not captured.
 */
export async function saveWorktree(spec: SandboxSpec, published: string[]): Promise<SavedWorktree> {
  const output = await runScript(spec, SAVE, { args: published.map(commitId) })
  const lineEnd = output.indexOf('\n')
  const head = output.toString('latin1', 0, lineEnd)
  const bundle = output.subarray(lineEnd + 1)
  const needs = bundle.length === 0 ? [head] : parseBundle(bundle)?.needs
  if (!isCommitId(head) || !needs) {
    throw new WorktreeError('Git did not produce a bundle from the worktree.')
  }
  return { head, needs, bundle: bundle.length === 0 ? null : bundle }
}

/**
 * Moves a new worktree's branch to the saved head, and brings back the files. True if
 * `completeCheckout` is due.
 */
export async function restoreWorktree(spec: SandboxSpec, saved: SavedWorktree): Promise<boolean> {
  const head = commitId(saved.head)
  const parts = saved.bundle && parseBundle(saved.bundle)
  if (saved.bundle && !parts) throw new WorktreeError('The saved worktree is not a git bundle.')
  const output = await runScript(spec, RESTORE, {
    args: parts ? [head, parts.tip, 'pack'] : [head, head, 'none'],
    input: parts ? unpackInput(parts) : undefined,
  })
  return output.length > 0
}
