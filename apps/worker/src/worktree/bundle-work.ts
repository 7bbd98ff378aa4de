import { commitId } from '../mirror/names.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import { parseBundle, type Work } from './bundle.ts'
import { ENTER, runScript, WorktreeError } from './run-script.ts'

const SCRIPT = `${ENTER}
if [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ]; then
  fail 'A rebase is unfinished. Continue or abort it first.'
fi
git diff-files --name-only --diff-filter=U >/tmp/unmerged
if [ -s /tmp/unmerged ]; then
  fail "A merge is unresolved. Resolve and git add these files first: $(head -n 10 /tmp/unmerged)"
fi
stage_work
if [ -f .git/MERGE_HEAD ] || ! aside diff-index --quiet --cached "$head" --; then
  { read -r GIT_AUTHOR_NAME; read -r GIT_AUTHOR_EMAIL; } <.git/remit-committer
  export GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL
  export GIT_COMMITTER_NAME="$GIT_AUTHOR_NAME" GIT_COMMITTER_EMAIL="$GIT_AUTHOR_EMAIL"
  aside commit -q --cleanup=whitespace --allow-empty-message -F - >&2
  cp -p /tmp/index .git/remit-index
  mv .git/remit-index .git/index
  head=$(git rev-parse HEAD)
fi
print_bundle "$head" "$@"
`

/** Commits what is uncommitted, and bundles what `published` lack. Null if they lack nothing. */
export async function bundleWork(
  spec: SandboxSpec,
  { message, published }: { message: string; published: string[] },
): Promise<Work | null> {
  const bundle = await runScript(spec, SCRIPT, {
    args: published.map(commitId),
    input: message.replaceAll('\0', ''),
  })
  if (bundle.length === 0) return null
  const parts = parseBundle(bundle)
  if (!parts) throw new WorktreeError('Git did not produce a bundle from the worktree.')
  return { commit: parts.tip, bundle }
}
