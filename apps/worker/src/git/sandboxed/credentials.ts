// Replaces credential files in a worktree with a notice, and keeps that notice out of every commit.
import type { SandboxSpec } from '../../sandbox/bwrap.ts'
import { commitId, splitNul } from '../formats.ts'
import { ENTER, ENTER_SUBMODULE, NOTICE_START, runScript } from './script.ts'

const CREDENTIAL_FILES = [
  '.env',
  '.env.*',
  '.netrc',
  '.pypirc',
  '.git-credentials',
  '.aws/credentials',
  'id_rsa',
  'id_ecdsa',
  'id_ed25519',
  '*.key',
  '*.pem',
  '*.p12',
  '*.pfx',
].map((name) => `**/${name}`)

const HARMLESS = ['*.example', '*.sample', '*.template', '*fixtures*/**', 'testdata/**'].map(
  (name) => `**/${name}`,
)

const NOTICE = `${NOTICE_START} Leave it alone. An admin can list it under "reveal" in the Policy, or, for a local repository, give "remit ask" the option --set reveal=PATH.`

export const credentialPathspecs = (reveal: string[]) => [
  ...CREDENTIAL_FILES.map((glob) => `:(glob)${glob}`),
  ...[...HARMLESS, ...reveal].map((glob) => `:(glob,exclude)${glob.replace(/^\/+/, '')}`),
]

/**
 * Shell functions for the notice. For a committed file it names the blob, so the real content can
 * be restored wherever the agent moves the file. `.git/remit-hidden` has a line "BLOB NAME" for
 * each version that is hidden.
 */
export const NOTICES = String.raw`
notice() { echo '${NOTICE}' "$@"; }
hidden_versions() { cat "$GIT_DIR/remit-hidden" 2>/dev/null || true; }
is_hidden_name() { hidden_versions | cut -d ' ' -f 2- | grep -qxF -- "$(basename -- "$1")"; }
is_hidden_version() { hidden_versions | grep -qxF -- "$1 $(basename -- "$2")"; }

# Makes git see this file, which holds a notice, as unchanged.
mark_unchanged() {
  # Git merges over a file only if the index has its size and time, and rereads one that is recent.
  touch -t 200001010000 -- "$1"
  mv /tmp/git/info/attributes /tmp/attributes
  echo '* filter=hidden -text -ident -working-tree-encoding' >/tmp/git/info/attributes
  git update-index --no-skip-worktree -- "$1"
  git -c 'filter.hidden.clean=cat >/dev/null; git cat-file blob :0:%f' update-index -- "$1"
  mv /tmp/attributes /tmp/git/info/attributes
}

# Lists the hidden files that git has been told not to look at.
skipped_credentials() {
  local path
  [ -s .git/remit-hidden ] || return 0
  git ls-files -zt | sed -zn 's/^S //p' | while each path; do
    if is_hidden_name "$path"; then printf '%s\0' "$path"; fi
  done
}

# Lists those that the agent has written to since it was last told of them.
edited_credentials() {
  local path
  while each path; do
    [ -f "$path" ] && [ "$path" -nt .git/remit-looked ] || continue
    # Git writes the notice or the real content when it checks the file out.
    case $(git hash-object -- "$path") in
      "$(git rev-parse ":0:$path")") ;;
      "$(notice "$(git rev-parse ":0:$path")" | git hash-object --stdin)") ;;
      *) printf '%s\0' "$path" ;;
    esac
  done </tmp/skipped
}

# Puts the real content in place of the notices in /tmp/changed, which lists what the index changes
# in the commit $1. That needs the file's own name, or "cp .env .env.example" would publish it. The
# paths go to /tmp/restored, and those that still hold a notice to /tmp/notices.
restore_credentials() {
  local path mode id real old
  : >/tmp/restored >/tmp/notices
  [ -s /tmp/changed ] || return 0
  git_copy_each grep --cached -lz -e '^${NOTICE_START}' -- </tmp/changed >/tmp/found || true
  while each path; do
    read -r mode id _ < <(git_copy ls-files --stage -- "$path")
    real=$(git cat-file blob "$id" | sed -nE '1s/.* ([0-9a-f]{40})\r?$/\1/p')
    if [ "$id" = "$(notice | git hash-object --stdin)" ]; then
      # This notice hides an installed file, which is not part of the change.
      git_copy reset -q "$1" -- "$path"
    elif [ "$id" = "$(notice "$real" | git hash-object --stdin)" ] &&
      is_hidden_version "$real" "$path"; then
      git_copy update-index --cacheinfo "$mode" "$real" "$path"
      printf '%s\0' "$path" >>/tmp/restored
      # The old file must go in the same commit, or git does not see a rename.
      while each old; do
        if [ "$(git_copy rev-parse -q --verify ":0:$old")" = "$real" ] && [ "$old" != "$path" ]; then
          git_copy update-index --force-remove -- "$old"
        fi
      done </tmp/gone
    else printf '%s\0' "$path" >>/tmp/notices
    fi
  done </tmp/found
}
`

/** Shell functions that take `credentialPathspecs`. */
export const FIND_CREDENTIALS = String.raw`
# With --directory, git does not enter ignored directories such as node_modules.
ignored_credentials() { matching git_copy ls-files -z -oi --exclude-standard --directory -- "$@"; }
holds_credential() {
  [ -f "$1" ] && [ ! -L "$1" ] || return 1
  case $1 in *.pem | *.key) grep -q 'PRIVATE KEY' -- "$1" ;; esac
}`

/** Prints the paths of the files that it hides. */
const HIDE_CREDENTIALS = String.raw`${ENTER_SUBMODULE}${NOTICES}${FIND_CREDENTIALS}
base=$1
shift
git_copy read-tree "$base"
matching git_copy ls-files -z --stage -- "$@" >/tmp/in-base
sed -zE 's#^[0-9]+ (\w+) .\t(.*/)?#\1 #' /tmp/in-base >/tmp/base-versions
{ sed -z 's/^[^\t]*\t//' /tmp/in-base; matching git ls-files -z -- "$@"; } | sort -zu >/tmp/paths
while each path; do
  if ! is_there "$path"; then
    # The agent has moved or deleted it, and git still has its content.
    if git cat-file blob "$base:$path" >/tmp/content 2>/dev/null &&
      { [[ $path != *.pem && $path != *.key ]] || grep -q 'PRIVATE KEY' /tmp/content; }; then
      printf '%s\0' "$path"
    fi
    continue
  fi
  holds_credential "$path" || continue
  if ! git cat-file -e "$base:$path" 2>/dev/null; then
    # It is the work of the agent, unless the agent has only moved or copied it.
    id=$(git hash-object -- "$path")
    grep -qzxF -- "$id $(basename -- "$path")" /tmp/base-versions || continue
    notice "$id" >"$path"
    [ "$(git rev-parse ":0:$path")" != "$id" ] || mark_unchanged "$path"
    continue
  fi
  printf '%s\0' "$path"
  if id=$(git rev-parse -q --verify ":0:$path"); then
    notice "$id" >"$path"
    mark_unchanged "$path"
    git update-index --skip-worktree -- "$path"
  else notice "$(git rev-parse "$base:$path")" >"$path"
  fi
done </tmp/paths >/tmp/hidden
[ -s /tmp/hidden ] || exit 0
cat /tmp/hidden

# Make the agent's git show a notice for each committed version of the hidden files.
xargs -0 git rev-list --objects --full-history --all "$base" -- </tmp/hidden |
  git cat-file --batch-check='%(objecttype) %(objectname) %(rest)' |
  sed -nE 's#^blob (\w+) (.*/)?#\1 #p' |
  cat - <(xargs -0 git ls-tree -z "$base" -- </tmp/hidden | sed -zE 's#^\w+ \w+ (\w+)\t(.*/)?#\1 #' | tr '\0' '\n') |
  sort -u >"$GIT_DIR/remit-hidden"
# "git replace" works on blobs, so skip any that another file has too, and the empty one.
{
  git hash-object /dev/null
  for tip in HEAD $(git for-each-ref --format='%(objectname)' refs/remotes); do
    git_copy read-tree "$tip"
    matching git_copy ls-files -z -- "$@" | while each path; do
      if is_hidden_name "$path"; then printf '%s\0' "$path"; fi
    done | git_copy update-index --force-remove -z --stdin
    git_copy ls-files --stage | cut -d ' ' -f 2
  done
} | sort -u >/tmp/shared
cut -d ' ' -f 1 "$GIT_DIR/remit-hidden" | uniq | comm -23 - /tmp/shared >/tmp/versions
mkdir /tmp/notice-files
while read -r id; do notice "$id" >"/tmp/notice-files/$id"; done </tmp/versions
sed 's#^#/tmp/notice-files/#' /tmp/versions | git hash-object -w --no-filters --stdin-paths |
  paste -d ' ' /tmp/versions - | sed 's#^#update refs/replace/#' | git update-ref --stdin`

/** False if `hideCredentials` would find nothing. It changes no file. */
export async function mayHoldCredentials(spec: SandboxSpec, reveal: string[]): Promise<boolean> {
  const script = `${ENTER} matching git ls-files -z -- "$@"`
  const found = await runScript(spec, script, { args: credentialPathspecs(reveal) })
  return found.length > 0
}

/**
 * Replaces the worktree's credential files with a notice that git does not count as a change, and
 * returns their paths. They are the ones in `base`, wherever the agent has moved them.
 */
export async function hideCredentials(
  spec: SandboxSpec,
  base: string,
  reveal: string[],
  submodule = '',
): Promise<string[]> {
  const args = [submodule, commitId(base), ...credentialPathspecs(reveal)]
  return splitNul(await runScript(spec, HIDE_CREDENTIALS, { args }))
}
