// Moves what `prepare` installed into a worktree, and keeps it apart from the work of the agent.
import type { SandboxSpec } from '../../sandbox/bwrap.ts'
import { HOME, RUN_DIR, STAGED, WORKTREE } from '../../sandbox/inside/paths.ts'
import { commitId, splitNul } from '../formats.ts'
import { credentialPathspecs, FIND_CREDENTIALS } from './credentials.ts'
import { runScript, withRoomToSave } from './script.ts'
import { ENTER_WORK, INSTALLED_AT } from './staging.ts'

const MOVE_IN = `
is_directory() { [ -d "$1" ] && [ ! -L "$1" ]; }
merge_tree() {
  for from in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    to=$2/\${from##*/}
    if ! is_there "$from" || [ "$to" = ${WORKTREE}/.git ]; then continue
    # This is a submodule's link to a git directory that was not kept.
    elif [ "\${from##*/}" = .git ] && [ -f "$from" ]; then continue
    elif is_directory "$from" && is_directory "$to"; then merge_tree "$from" "$to"
    elif ! is_there "$to"; then mv -nT -- "$from" "$to" || is_there "$to"
    elif [ "$mode" = replace ]; then rm -rf -- "$to"; mv -T -- "$from" "$to"
    fi
  done
}
merge_tree ${STAGED}/repo ${WORKTREE}
merge_tree ${STAGED}/home ${HOME}
rm -rf ${STAGED}`

// This runs in the staged tree, so the agent's own files cannot be marked as installed.
const SORT_STAGED = String.raw`${ENTER_WORK}${FIND_CREDENTIALS}
flock -x 9
base=$1
shift
not_in_worktree() {
  cat >/tmp/checked
  while each path; do is_there "${WORKTREE}/$path" || printf '%s\0' "$path"; done </tmp/checked
}
copy_index
ignored_work >>.git/remit-ignored
submodule_edits >>.git/remit-written
GIT_INDEX_FILE=/tmp/base git read-tree "$base"
GIT_INDEX_FILE=/tmp/base git ls-files -z --deleted >/tmp/deleted-by-agent
mkdir -p ${STAGED}/repo
# The repository's rules apply to the staged files too.
matching git_copy ls-files -z -- ':(glob)**/.gitignore' |
  xargs -0 -r cp -P --parents --remove-destination -t ${STAGED}/repo -- 2>/dev/null || true
(
  cd ${STAGED}/repo
  export GIT_WORK_TREE=$PWD
  # A file that the agent has deleted stays deleted.
  is_empty /tmp/deleted-by-agent || xargs -0 -r rm -rf -- </tmp/deleted-by-agent
  untracked_files | without_output "$head" | not_in_worktree >/tmp/staged
  is_empty /tmp/output && is_empty /tmp/entered || tr '\n' '\0' </tmp/output | cat - /tmp/entered | exclude
  { matching untracked -- "$@" | only /tmp/staged; ignored_credentials "$@"; } |
    not_in_worktree | sort -zu >/tmp/credentials
  while each path; do
    holds_credential "$path" || continue
    rm -f -- "$path"
    notice >"$path"
    printf '%s\0' "$path"
  done </tmp/credentials
  mark_installed /tmp/staged
)
: >.git/remit-looked`

/** Moves what is staged into a checkout that no agent works in, over the files that are there. */
export async function replaceWithInstalled(spec: SandboxSpec, signal: AbortSignal): Promise<void> {
  await runScript(spec, `mode=replace ${MOVE_IN}`, { signal })
}

/**
 * Moves what is staged into an agent's worktree and home, where files that are there already stay.
 * None of it counts as the agent's change. Returns the credential files among it, which are hidden.
 */
export async function addInstalled(spec: SandboxSpec, base: string, reveal: string[]) {
  const script = `${SORT_STAGED}\nmode=keep ${MOVE_IN}\ntouch ${INSTALLED_AT}`
  const args = [commitId(base), ...credentialPathspecs(reveal)]
  return splitNul(await runScript(spec, script, { args }))
}

/**
 * After the agent has exited, deletes .git and all of the agent's work from a worktree. Unsaved
 * work is deleted too, or the next Run would treat it as installed. Rejects if what is left would
 * put that Run past its disk limit.
 */
export async function keepOnlyInstalled(spec: SandboxSpec): Promise<void> {
  const script = `${ENTER_WORK}
    while each _ && each path; do [ ! -f "$path/.git" ] || rm -rf -- "$path"; done </tmp/linked
    clean_commits
    stage_work --ignore-errors
    all_submodules >/tmp/submodules
    {
      git_copy ls-files -z
      cat /tmp/too-large /tmp/unreadable
      submodule_edits
      while each path; do
        [ ! -e "$path/.git" ] || { in_submodule "$path" git ls-files -z; printf '.git\\0'; } | below "$path"
      done </tmp/submodules
    } | except /tmp/submodules >/tmp/saved
    xargs -0 -r rm -rf -- </tmp/saved
    # The next Run would have to walk every directory that this has emptied.
    sed -zn 's#/[^/]*$##p' /tmp/saved | sort -zru |
      xargs -0 -r rmdir -p --ignore-fail-on-non-empty -- 2>/dev/null || true
    rm -rf .git
    [ $# = 0 ] || [ "$(du -sxm ${RUN_DIR} | cut -f 1)" -le "$1" ]`
  const args = spec.limits ? [`${spec.limits.diskMegabytes}`] : []
  await runScript({ ...withRoomToSave(spec), givesWay: true }, script, { args })
}
