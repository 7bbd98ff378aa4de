import {
  execInSandbox,
  OutputLimitError,
  WORKTREE,
  type ExecOptions,
  type SandboxSpec,
} from '../sandbox/sandbox.ts'
import { MAX_BUNDLE_BYTES } from './bundle.ts'

const TIMEOUT_SECONDS = 300
const MAX_DETAIL_CHARS = 1000

/** The worktree is in a state that its agent, or a person, has to mend. The message says how. */
export class WorktreeError extends Error {
  override name = 'WorktreeError'
}

const ISOLATE = `
set -eu
export HOME=/dev/null LC_ALL=C GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \
  GIT_ATTR_NOSYSTEM=1 GIT_NO_REPLACE_OBJECTS=1 GIT_LITERAL_PATHSPECS=1
fail() { echo "$1" >&2; exit 1; }
`

/** A git index of the new files that `prepare` left, as it left them. */
export const PREPARED_INDEX = `${WORKTREE}/.git/remit-prepared`

/**
 * Starts a script that works on an existing worktree. Git reads configuration, hooks and grafts
 * from its common directory, so it is given one of ours, which shares only objects and refs with
 * the agent's. Each sandbox has a /tmp of its own.
 */
export const ENTER = String.raw`
wrecked() { fail "${WORKTREE} is no longer a git repository with a commit checked out."; }
cd ${WORKTREE} || wrecked
export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD" GIT_COMMON_DIR=/tmp/git
mkdir /tmp/git
ln -s "$GIT_DIR/objects" "$GIT_DIR/refs" "$GIT_DIR/packed-refs" "$GIT_DIR/logs" /tmp/git
printf '%s\n' '[core]' "excludesFile = $GIT_DIR/info/exclude" '[gc]' 'auto = 0' \
  '[maintenance]' 'auto = false' '[user]' 'name = Remit' 'email = remit@localhost' >/tmp/git/config
head=$(git rev-parse -q --verify 'HEAD^{commit}') || wrecked

# Runs git on a copy of the index, so that the agent's stays as it is.
aside() { GIT_INDEX_FILE=/tmp/index git "$@"; }
copy_index() {
  if [ -f .git/index ]; then cp -p .git/index /tmp/index; else aside read-tree "$head"; fi
}

# Lists the files that prepare left and that have changed since, unless a .gitignore covers them.
edited_since_prepare() {
  [ -f ${PREPARED_INDEX} ] || return 0
  cp -p ${PREPARED_INDEX} /tmp/prepared
  GIT_INDEX_FILE=/tmp/prepared git update-index -q --refresh || true
  GIT_INDEX_FILE=/tmp/prepared git diff-files -z --name-only --diff-filter=M |
    xargs -0 -r git -c core.excludesFile=/dev/null ls-files -z --others --exclude-standard --
}

# Stages all the agent's work in a copy of the index.
stage_work() {
  copy_index
  edited_since_prepare | aside update-index --add -z --stdin
  aside add -A "$@"
}

# Prints a bundle of the first commit, less the others, or nothing if they contain it.
# "git bundle" would need a ref to be written.
print_bundle() {
  tip=$1
  shift
  git rev-list --boundary "$tip" --not "$@" -- >/tmp/commits
  [ -s /tmp/commits ] || return 0
  echo '# v2 git bundle'
  sed -n '/^-/p' /tmp/commits
  printf '%s HEAD\n\n' "$tip"
  { echo "$tip"; sed -n 's/^-/^/p' /tmp/commits; } |
    git pack-objects -q --revs --thin --delta-base-offset --stdout
}
`

export interface ScriptOptions {
  /** Everything that varies goes here or in `input`, never into the script's text. */
  args?: string[]
  input?: ExecOptions['input']
  signal?: AbortSignal
}

/** Runs several git commands for the price of one sandbox. What it returns is untrusted. */
export async function runScript(
  spec: SandboxSpec,
  script: string,
  { args = [], input, signal }: ScriptOptions = {},
): Promise<Buffer> {
  const overtime = new AbortController()
  const timeout = overtime.signal
  void Promise.resolve(input).then(() =>
    setTimeout(() => overtime.abort(), TIMEOUT_SECONDS * 1000).unref(),
  )
  const { exitCode, stdout, stderr } = await execInSandbox(
    { ...spec, env: {}, egressSocket: undefined, gatewaySocket: undefined },
    ['sh', '-c', ISOLATE + script, 'sh', ...args],
    {
      input,
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      maxBytes: MAX_BUNDLE_BYTES,
    },
  ).catch((error: unknown) => {
    if (timeout.aborted) {
      throw new WorktreeError(`Git did not finish in the worktree within ${TIMEOUT_SECONDS} s.`)
    }
    if (!(error instanceof OutputLimitError)) throw error
    throw new WorktreeError(
      `The unpublished changes exceed ${MAX_BUNDLE_BYTES / 1024 ** 2} MiB. ` +
        'Delete or ignore the large files, and take them out of any local commit.',
    )
  })
  if (exitCode === 0) return stdout
  throw new WorktreeError(`Git failed in the worktree: ${stderr.trim().slice(-MAX_DETAIL_CHARS)}`)
}
