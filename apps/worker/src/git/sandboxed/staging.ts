// Shell functions that decide which files are the agent's work, to save, show or publish.
import { MAX_POINTER_BYTES } from '../../sandbox/inside/lfs-pointer.ts'
import { MAX_BUNDLE_BYTES } from '../formats.ts'
import { FIND_OUTPUT } from './by-products.ts'
import { NOTICES } from './credentials.ts'
import { ENTER, OWN_LFS } from './script.ts'

/** More ignore patterns than this would slow the agent's git down. */
const MAX_PATTERNS = 2000

/** Git is not asked to read more than this, so that it finishes in time. */
const MAX_READ_BYTES = 8 * MAX_BUNDLE_BYTES

/** From this size, a changed file is counted by its delta instead of its size. */
const DELTA_FROM_BYTES = 1024 ** 2

/** Files in submodules that are older than this one came from an install. */
export const INSTALLED_AT = '.git/remit-installed-at'

const STAGE = String.raw`
merging() { [ ! -e .git/MERGE_HEAD ] || cat .git/MERGE_HEAD 2>/dev/null || true; }
gitlinks() { git_copy ls-files -z --stage | sed -zn 's/^160000 [^\t]*\t//p'; }
has_uncommitted() { [ -f .git/MERGE_HEAD ] || ! git_copy diff-index --quiet --cached "$head" --; }

# Lists the files that are in the copy of the index, but in none of the given commits.
added_to() {
  local commit=$1
  shift
  if [ $# = 0 ]; then git_copy diff-index -z --cached --name-only --diff-filter=A "$commit" --
  else added_to "$commit" | only <(added_to "$@")
  fi
}

# Takes tools' output out of the copy of the index, and gives moved credential files their content.
clean_index() {
  git_copy diff-index -z --cached --name-only --diff-filter=AMT "$1" -- >/tmp/changed
  { is_empty /tmp/changed || added_to "$@"; } >/tmp/added
  if [ -s /tmp/added ]; then
    without_output "$@" </tmp/added >/tmp/wanted
    [ ! -s /tmp/output ] || except /tmp/wanted </tmp/added | git_copy update-index --force-remove -z --stdin
  fi
  restore_credentials "$1"
  leave_out_dropped "$1"
}

note_unreadable() {
  [ $# = 1 ] && git_copy ls-files -z --modified | except <(gitlinks) >>/tmp/unreadable
}

# Stages all the agent's work in a copy of the index. With --ignore-errors, a file that git cannot
# read, or that is huge, is skipped and listed in /tmp/unreadable or /tmp/too-large.
stage_work() {
  local path
  copy_index
  # A nested repository that is not a submodule is published as plain files.
  gitlinks >/tmp/gitlinks
  [ ! -s /tmp/gitlinks ] || except <(submodules -f .gitmodules) </tmp/gitlinks | while each path; do
    [ -z "$(ls -A -- "$path" 2>/dev/null)" ] || git_copy update-index --force-remove -- "$path"
  done
  moved_ignored_files >/tmp/new
  is_empty /tmp/gone || git_copy update-index --force-remove -z --stdin </tmp/gone
  if [ $# = 1 ]; then
    git_copy ls-files -z --modified >/tmp/modified || true
    { is_empty /tmp/modified || huge </tmp/modified; } >/tmp/huge
    is_empty /tmp/huge || tee -a /tmp/too-large </tmp/huge |
      git_copy_each update-index --assume-unchanged -- || true
  fi
  if [ -s /tmp/gitlinks ]; then
    # "git add" would read every file of every submodule, and stop at one that is broken.
    { printf '.\0'; gitlinks | sed -z 's/^/:(exclude,literal)/'; } >/tmp/pathspecs
    matching git_copy add -u "$@" --pathspec-from-file=/tmp/pathspecs --pathspec-file-nul || note_unreadable "$@"
    gitlinks >/tmp/kept
    git_copy update-index --remove -z --stdin </tmp/kept
  else git_copy add -u "$@" || note_unreadable "$@"
  fi
  new_files >>/tmp/new
  [ $# = 0 ] || without_huge /tmp/new
  if [ -s /tmp/new ] && ! git_copy update-index --add --remove --replace -z --stdin </tmp/new; then
    [ $# = 1 ] || return 1
    while each path; do
      git_copy update-index --add --remove --replace -- "$path" || printf '%s\0' "$path" >>/tmp/unreadable
    done </tmp/new
  fi
  clean_index "$head" $(merging)
}

# Sets $head to a copy of the agent's own commits that lacks what stage_work would leave out.
# The arguments are published commits. A commit with nothing to leave out keeps its id.
clean_commits() {
  copies=()
  clean_history "$head" --not "$@"
  head=${'$'}{copies[$head]-$head}
}

# Cleans the commits that "git rev-list" finds with these arguments. $copies maps old ids to new.
declare -A copies=()
clean_history() {
  local commit parents parent cleaned against tree
  git rev-list --reverse --topo-order --parents --not --remotes=origin --not "$@" -- >/tmp/own
  while read -r commit parents <&3; do
    [ -n "$parents" ] || [ -s /tmp/dropped ] || continue
    cleaned=$(for parent in $parents; do echo "${'$'}{copies[$parent]-$parent}"; done)
    git_copy read-tree "$commit"
    against=${'$'}{cleaned:-$(git hash-object -t tree /dev/null)}
    clean_index $against
    is_empty /tmp/notices || git_copy_each reset -q "$(head -n 1 <<<"$against")" -- </tmp/notices
    is_empty /tmp/added || gitlinks | only /tmp/added | except <(submodules --blob "$commit:.gitmodules") |
      git_copy update-index --force-remove -z --stdin
    tree=$(git_copy write-tree)
    if [ "$tree" = "$(git rev-parse "$commit^{tree}")" ]; then
      [ "$(echo $cleaned)" != "$parents" ] || continue
    elif [ "$tree" = "$(git rev-parse -q --verify "$cleaned^{tree}")" ]; then
      copies[$commit]=$cleaned
      continue
    fi
    copies[$commit]=$({
      echo "tree $tree"
      for parent in $cleaned; do echo "parent $parent"; done
      git cat-file commit "$commit" | sed -n '/^author /,$p'
    } | git hash-object -t commit -w --stdin)
  done 3</tmp/own
}
`

const NEW_FILES = String.raw`
untracked() {
  git_copy -c core.excludesFile="$GIT_DIR/remit-by-products" ls-files -z --others --exclude-standard \
    --exclude-from=/tmp/linked-inside "$@"
}
submodules() {
  { git config -z "$@" --get-regexp '^submodule\..*\.path$' 2>/dev/null || true; } |
    sed -z 's/^[^\n]*\n//; s#/*$##'
}

# Lists untracked files. A dummy index entry makes git enter each nested repository too.
untracked_files() {
  : >/tmp/entered
  untracked >/tmp/untracked
  [ -s /tmp/untracked ] || return 0
  grep -qz '/$' /tmp/untracked || { cat /tmp/untracked; return; }
  local empty=$(git hash-object /dev/null)
  while sed -zn 's#/$##p' /tmp/untracked | except <(submodules -f .gitmodules) |
    except /tmp/entered >/tmp/nested; [ -s /tmp/nested ]; do
    tee -a /tmp/entered </tmp/nested | sed -z "s#.*#100644 $empty\t&/.remit-enter#" |
      git_copy update-index -z --index-info
    untracked >/tmp/untracked
  done
  sed -z 's#$#/.remit-enter#' /tmp/entered | git_copy update-index --force-remove -z --stdin
  sed -z 's#/$##' /tmp/untracked
}

# A file that was committed although it is ignored stays in the repository when its directory moves.
moved_ignored_files() {
  local path name
  git_copy ls-files -z --deleted >/tmp/deleted
  [ -s /tmp/deleted ] || return 0
  git_copy ls-files -z --cached --ignored --exclude-standard | only /tmp/deleted >/tmp/lost
  [ -s /tmp/lost ] || return 0
  git_copy ls-files -z --stage --ignored --cached --exclude-standard |
    sed -zE 's#^[0-9]+ (\w+) .\t(.*/)?#\1 #' >/tmp/lost-versions
  untracked --directory | sed -zn '/\/$/p' |
    git_copy_each ls-files -z --others --ignored --exclude-standard -- |
    { grep -zFf <(sed -z 's#.*/##; s#^#/#' /tmp/lost | tr '\0' '\n') || true; } |
    while each path; do
      name="$(git hash-object -- "$path" 2>/dev/null || true) $(basename -- "$path")"
      if grep -qzxF -- "$name" /tmp/lost-versions; then printf '%s\0' "$path"; fi
    done
}

# Lists the agent's files that the copy of the index lacks.
new_files() {
  {
    untracked_files
    is_empty /tmp/written ||
      git_copy_each -c core.excludesFile=/dev/null ls-files -z --others --exclude-standard -- </tmp/written
  } | cat >/tmp/candidates
  is_empty /tmp/candidates || without_output "$head" $(merging) </tmp/candidates | except <(untouched_installed)
}
`

/** `remit-installed` is a git index of the files that were installed, as they were then. */
const INSTALLED = String.raw`
installed() { GIT_INDEX_FILE=/tmp/installed git "$@"; }
untouched_installed() {
  [ -f .git/remit-installed ] || return 0
  cp -p .git/remit-installed /tmp/installed
  installed update-index -q --refresh || true
  installed ls-files -z | except <(installed diff-files -z --name-only)
}

# Records the files in the list $1 as installed, and keeps them out of the agent's own git too.
mark_installed() {
  local path record='git update-index --add --replace -z'
  [ -s "$1" ] || return 0
  # Git compares a file by its hash, but needs the object to compare a link.
  while each path; do [ ! -L "$path" ] || printf '%s\0' "$path"; done <"$1" |
    GIT_INDEX_FILE=$GIT_DIR/remit-installed $record --stdin
  GIT_INDEX_FILE=$GIT_DIR/remit-installed $record --info-only --stdin <"$1"
  if [ "$(tr -cd '\0' <"$1" | wc -c)" -le ${MAX_PATTERNS} ]; then cat "$1"
  else untracked --directory --no-empty-directory
  fi | exclude
}
as_patterns() { sed -zE 's/[[*?\\ ]/\\&/g; s/[\r\n]/[[:cntrl:]]/g; s#^#/#' | tr '\0' '\n'; }
exclude() { as_patterns >>"$GIT_DIR/remit-exclude"; }
`

/**
 * Shell functions for `ENTER_WORK` that leave out the largest files until the rest fits.
 * /tmp/dropped lists the blobs to leave out, and /tmp/too-large gets their paths.
 */
const LARGE_FILES = String.raw`
# Reads records "SIZE NAME". Prints the largest names that must go for the rest to fit in $1 bytes.
over() {
  local size name total=0
  sort -zn | while IFS=' ' read -r -d '' size name; do
    total=$((total + size))
    [ $total -le "$1" ] || printf '%s\0' "$name"
  done
}

# The slashes around a name keep its spaces from being trimmed.
huge() { xargs -0 -r stat --printf '%s ./%n/\0' -- 2>/dev/null | over ${MAX_READ_BYTES} | sed -z 's#^\./##; s#/$##'; }
without_huge() {
  [ -s "$1" ] || return 0
  huge <"$1" >/tmp/huge
  [ -s /tmp/huge ] || return 0
  cat /tmp/huge >>/tmp/too-large
  except /tmp/huge <"$1" >/tmp/not-huge
  mv /tmp/not-huge "$1"
}

# In the copy of the index, gives each dropped file the version that the commit $1 has, if any.
leave_out_dropped() {
  [ -s /tmp/dropped ] || return 0
  git_copy ls-files -z --stage | { grep -zFf <(sed 's/.*/ & 0\t/' /tmp/dropped) || true; } |
    sed -z 's/^[^\t]*\t//' | tee -a /tmp/too-large | git_copy_each reset -q "$1" --
}

# Prints "SIZE ID" for each new blob of the commit $1. SIZE estimates what it adds to a bundle.
blob_costs() {
  local tip=$1 id size path oid
  shift
  git rev-list --objects "$tip" --not --remotes=origin "$@" -- |
    git cat-file --batch-check='%(objecttype) %(objectname) %(objectsize:disk) %(rest)' |
    sed -n 's/^blob //p' >/tmp/costs
  while read -r id size path; do
    if [ "$size" -gt ${DELTA_FROM_BYTES} ] && git cat-file -e "$1:$path" 2>/dev/null; then
      size=$(printf -- '-%s\n%s %s\n' "$1" "$id" "$path" | git pack-objects -q --stdout | wc -c)
    fi
    printf '%s %s\0' "$size" "$id"
  done </tmp/costs
  [ -d ${OWN_LFS} ] || return 0
  while read -r id size _; do [ "$size" -gt ${MAX_POINTER_BYTES} ] || echo "$id"; done </tmp/costs |
    git cat-file --batch |
    sed -nE '/^\w{40} blob /h; /^oid sha256:\w{64}/{s/^oid sha256:(\w{64}).*/\1/; G; s/\n/ /p}' |
    while read -r oid id _; do
      lfs_path ${OWN_LFS} "$oid"
      [ ! -f "$at" ] || printf '%s %s\0' "$(gzip -1 <"$at" | wc -c)" "$id"
    done
}

# Calls the function $1, which sets $tip, and writes a bundle of that commit to the file $2. While
# the bundle is too large, it drops blobs and starts again. The other arguments are published
# commits.
bundle_what_fits() {
  local make=$1 file=$2 room=${MAX_BUNDLE_BYTES - 1024 ** 2} status
  shift 2
  while true; do
    $make "$@"
    print_bundle "$tip" "$@" | head -c ${MAX_BUNDLE_BYTES + 1} >"$file"
    status=${'$'}{PIPESTATUS[0]}
    [ "$(wc -c <"$file")" -gt ${MAX_BUNDLE_BYTES} ] || return "$status"
    [ $room -gt ${DELTA_FROM_BYTES} ] || fail 'The unpublished commits are too large, even without their files.'
    blob_costs "$tip" "$@" $bundled | over $room | tr '\0' '\n' >>/tmp/dropped
    room=$((room / 2))
  done
}
`

/** Shell functions that look into submodules, for `ENTER_WORK`. */
const SUBMODULE_FILES = String.raw`
in_submodule() (cd -- "$1"; shift; unset GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR; "$@" </dev/null)
below() { local name; while each name; do printf '%s/%s\0' "$1" "$name"; done; }

# Lists the submodules at every depth, checked out or not.
all_submodules() {
  local path
  [ -f .gitmodules ] || return 0
  git ls-files -z --stage | sed -zn 's/^160000 [^\t]*\t//p' | only <(submodules -f .gitmodules) |
    while each path; do
      printf '%s\0' "$path"
      [ ! -e "$path/.git" ] || in_submodule "$path" all_submodules | below "$path"
    done
}

# Lists the files that the agent has changed or added inside submodules.
submodule_edits() {
  local path
  [ -f .gitmodules ] || return 0
  all_submodules | while each path; do
    if [ ! -e "$path/.git" ]; then
      [ ! -d "$path" ] || find "./$path" ! -type d -printf '%P\0' | below "$path" >&3
      continue
    fi
    in_submodule "$path" git --no-optional-locks status --porcelain -z -uno --no-renames \
      --ignore-submodules=dirty | cut -zc 4- | below "$path"
    in_submodule "$path" git -c core.excludesFile="$GIT_DIR/remit-by-products" \
      ls-files -z --others --exclude-standard | below "$path" >&3
    # The worker cannot look up the commits of a repository that the agent has put here.
    [ -f "$(in_submodule "$path" git rev-parse --absolute-git-dir)/remit-placed" ] ||
      [ -z "$(in_submodule "$path" git rev-list -1 HEAD --not --remotes)" ] || printf '%s\0' "$path"
  done 3>/tmp/inside
  without_output "$head" </tmp/inside >/tmp/new-inside
  if [ ! -f ${INSTALLED_AT} ]; then cat /tmp/new-inside; return; fi
  only /tmp/written </tmp/new-inside
  except /tmp/written </tmp/new-inside | below . |
    xargs -0 -r sh -c 'find "$@" -maxdepth 0 -cnewer ${INSTALLED_AT} -print0' sh | cut -zc 3-
}
`

/**
 * Starts a script that separates the agent's work from the other files. The agent's file tools list
 * what they wrote in `.git/remit-written`, and those files never count as by-products.
 */
export const ENTER_WORK = String.raw`${ENTER}${FIND_OUTPUT}${NOTICES}${INSTALLED}${NEW_FILES}${LARGE_FILES}${STAGE}${SUBMODULE_FILES}
{ [ ! -s .git/remit-written ] || cat .git/remit-written; } >/tmp/written 2>/dev/null || true
: >/tmp/too-large >/tmp/unreadable
skipped_credentials >/tmp/skipped
# /tmp/linked lists the git directory and the path of each linked worktree.
: >/tmp/linked-inside
for dir in "$GIT_DIR"/worktrees/*; do
  [ -f "$dir/gitdir" ] || continue
  path=$(cd "$dir"; realpath -m -- "$(dirname -- "$(cat gitdir)")")
  printf '%s\0' "$dir" "$path"
  [[ $path != "$PWD"/* ]] || printf '%s\0' "${'$'}{path#"$PWD"/}" | as_patterns >>/tmp/linked-inside
done >/tmp/linked
while each path; do is_there "$path" || printf '%s\0' "$path"; done </tmp/skipped >/tmp/gone

# Keeps the files that have changed since the agent was last told of such files.
untold() {
  local path
  while each path; do
    if [ -f "$path" ] && [ "$path" -nt .git/remit-looked ]; then printf '%s\0' "$path"; fi
  done
}

# After stage_work, lists the files that are left out only because their directory looks like build
# output. The agent may have been asked for them.
built_files() {
  [ -s .git/remit-built ] || return 0
  grep -vxFf .git/remit-built .git/remit-by-products >/tmp/not-built
  git_copy -c core.excludesFile=/tmp/not-built ls-files -z --others --exclude-standard >/tmp/unstaged
  [ -s /tmp/unstaged ] || return 0
  except <(untracked) </tmp/unstaged | without_output "$head" | untold
}

# After stage_work, lists the untold files that the agent's file tools wrote, and that git ignores.
written_but_ignored() {
  [ -s /tmp/written ] || return 0
  { untold </tmp/written; cat .git/remit-ignored 2>/dev/null | only /tmp/written || true; } |
    git_copy_each ls-files -z --others --ignored --exclude-standard --
}

# Lists the untold files that git ignores.
ignored_work() {
  git_copy ls-files -z --others --exclude-from="$GIT_DIR/remit-by-products" >/tmp/others || true
  [ -s /tmp/others ] || [ -s /tmp/written ] || return 0
  without_output "$head" </tmp/others | cat - /tmp/written | except <(git_copy ls-files -z) | untold
}
`
