// Reads the agent's change from a worktree, as a sample or as a bundle to publish.
import type { SandboxSpec } from '../../sandbox/bwrap.ts'
import { commitId, parseBundle, type Work } from '../formats.ts'
import { GITLINKS, runScript, WorktreeError } from './script.ts'
import { ENTER_WORK } from './staging.ts'

/** Whether there are commits that `published` lack, or edits, or new files that are not ignored. */
export async function hasUnpublishedWork(spec: SandboxSpec, published: string[]): Promise<boolean> {
  const script = `${ENTER_WORK}
    clean_commits "$@"
    git rev-list -1 "$head" --not "$@" --
    stage_work --ignore-errors
    submodule_edits
    head -c 1 -q /tmp/too-large /tmp/unreadable
    git_copy diff-index --quiet --cached "$head" -- || echo changed`
  return (await runScript(spec, script, { args: published.map(commitId) })).length > 0
}

const TESTS = [
  '**/test/**',
  '**/tests/**',
  '**/__tests__/**',
  '**/spec/**',
  '**/test_*',
  '**/*[._]test.*',
  '**/*[._]spec.*',
]

const NOT_TESTS = TESTS.map((glob) => `':(exclude,glob)${glob}'`).join(' ')

const SAMPLE = `${ENTER_WORK}
clean_commits "$1"
stage_work --ignore-errors
tree=$(git_copy write-tree)
echo "$tree"
matching git diff-tree -r --diff-filter=a "$1" "$tree" -- ${NOT_TESTS} >/tmp/edits
if [ -s /tmp/edits ]; then cksum </tmp/edits; else echo; fi
git -c core.quotePath=false diff-tree -r --name-only "$1" "$tree" | head -n 50
`

export interface Changes {
  /** A hash of the files, committed or not. */
  fingerprint: string
  /** A hash of the changes to files that the base has, other than tests. Empty if there are none. */
  edits: string
  /** The first 50 files that differ from the base. */
  paths: string[]
}

/** Safe while the agent works: it takes none of git's locks. */
export async function sampleChanges(
  spec: SandboxSpec,
  base: string,
  signal: AbortSignal,
): Promise<Changes> {
  const output = await runScript({ ...spec, givesWay: true }, SAMPLE, {
    args: [commitId(base)],
    signal,
  })
  const [fingerprint = '', edits = '', ...paths] = output.toString().split('\n')
  return { fingerprint, edits, paths: paths.filter(Boolean) }
}

const BUNDLE_WORK = String.raw`${ENTER_WORK}
named() { head -zn 10 "$1" | cut -zc -70 | sed -z 's/^/- /' | tr '\0' '\n'; }
if [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ]; then
  fail 'A rebase is unfinished. Continue or abort it first.'
fi
git diff-files --ignore-submodules=dirty --name-only --diff-filter=U >/tmp/unmerged
if [ -s /tmp/unmerged ]; then
  fail "A merge is unresolved. Resolve and git add these files first: $(head -n 10 /tmp/unmerged)"
fi
submodule_edits >/tmp/edits
if [ -s /tmp/edits ]; then
  fail "Nothing was published. These changes are inside a submodule, which is another repository:
$(named /tmp/edits)
Remit can publish only the commit that a submodule is at. Undo them, say in the summary what that repository needs, and submit again."
fi

agents_head=$head
clean_commits "$@"
stage_work
if [ -s /tmp/notices ]; then
  fail "Nothing was published. These files hold Remit's notice for a hidden credential file:
$(named /tmp/notices)
Remit puts the real content back only in an unchanged file that keeps its name. Undo the move, delete the copy, or write its content yourself. If it needs the real content, say in the summary that a person must do that."
fi

edited_credentials >/tmp/left-out
built_files >>/tmp/left-out
if ! has_uncommitted && [ -z "$(git rev-list -1 "$head" --not "$@" --)" ]; then
  ignored_work | cat - <(cat .git/remit-ignored 2>/dev/null) | sort -zu >>/tmp/left-out
else written_but_ignored >>/tmp/left-out
fi
sort -zu -o /tmp/left-out /tmp/left-out
# The agent is told of each file once.
: >.git/remit-looked >.git/remit-ignored
if [ -s /tmp/left-out ]; then
  fail "Nothing was published yet, because these files would be left out:
$(named /tmp/left-out)
If git ignores one that belongs in the change, add it with git add -f. If the requester expects one that stays out, say so in the summary. Only a person can edit a hidden credential file, so say in the summary what it needs. Then submit again."
fi

[ "$head" = "$agents_head" ] || git update-ref -m 'Leave out by-products' HEAD "$head" "$agents_head"
if has_uncommitted; then
  { read -r GIT_AUTHOR_NAME; read -r GIT_AUTHOR_EMAIL; } <.git/remit-committer
  export GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL
  export GIT_COMMITTER_NAME="$GIT_AUTHOR_NAME" GIT_COMMITTER_EMAIL="$GIT_AUTHOR_EMAIL"
  git_copy commit -q --cleanup=whitespace --allow-empty-message -F - >&2
  head=$(git rev-parse HEAD)
fi
cp -p /tmp/index .git/remit-index
mv .git/remit-index .git/index
while each path; do mark_unchanged "$path"; done </tmp/restored
# Git did not write that index, so its hook has not run.
[ ! -f .git/${GITLINKS} ] || /tmp/git/hooks/post-index-change 0 1 >&2
not_pointers "$head" --not --remotes=origin "$@" >/tmp/plain
if [ -s /tmp/plain ]; then
  fail "Nothing was published. These files match a Git LFS pattern, but were added before it applied:
$(named /tmp/plain)
Undo the commits that hold them with git reset --soft, run git rm --cached on each file, and submit again."
fi
print_bundle "$head" "$@"
`

/**
 * Commits what is uncommitted, and bundles what `published` lack. Null if they lack nothing. Throws
 * a `WorktreeError` once if the agent may not know that some of its files are left out.
 */
export async function bundleWork(
  spec: SandboxSpec,
  { message, published }: { message: string; published: string[] },
): Promise<Work | null> {
  const bundle = await runScript(spec, BUNDLE_WORK, {
    args: published.map(commitId),
    input: message.replaceAll('\0', ''),
  })
  if (bundle.length === 0) return null
  const parts = parseBundle(bundle)
  if (!parts) throw new WorktreeError('Git did not produce a bundle from the worktree.')
  return { commit: parts.tip, bundle }
}
