import { commitId } from '../mirror/names.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import { ENTER, PREPARED_INDEX, runScript } from './run-script.ts'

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

/** A comment, so that whatever parses the file finds it empty rather than broken. */
const NOTICE =
  '# Remit hides this credential file from the agent. Leave it alone. The Policy can list it under "reveal".'

const HIDE = String.raw`
base=$1 notice=$2
shift 2
for path; do
  [ -f "$path" ] && [ ! -L "$path" ] || continue
  case $path in *.pem | *.key) grep -q "PRIVATE KEY" -- "$path" || continue ;; esac
  entries=$(git ls-files --stage -- "$path" | wc -l)
  # One that is tracked, but not in the base commit, is the work of the agent.
  [ "$entries" = 0 ] || git cat-file -e "$base:$path" 2>/dev/null || continue
  printf "%s\n" "$notice" >"$path"
  printf "%s\0" "$path"
  GIT_INDEX_FILE=${PREPARED_INDEX} git update-index --force-remove -- "$path"
  [ "$entries" = 1 ] || continue
  # Git merges over a file only if the index has its size and time, and rereads one that is recent.
  touch -t 200001010000 -- "$path"
  git update-index --no-skip-worktree -- "$path"
  git -c "filter.hidden.clean=cat >/dev/null; git cat-file blob :0:%f" update-index -- "$path"
  git update-index --skip-worktree -- "$path"
done`

/** Has the agent's git show the notice for each committed version of the hidden files. */
const REPLACE = String.raw`
blobs() { git cat-file --batch-check='%(objecttype) %(objectname)' | sed -n 's/^blob //p' | sort -u; }
xargs -0 git rev-list --objects --no-object-names --full-history --all -- </tmp/hidden | blobs >/tmp/versions
# A replacement goes by content, so it must spare what another file holds too, and the empty file.
{
  git hash-object /dev/null
  for tip in HEAD $(git for-each-ref --format='%(objectname)' refs/remotes); do
    aside read-tree "$tip"
    aside update-index --force-remove -z --stdin </tmp/hidden
    aside ls-files --stage | cut -d ' ' -f 2
  done
} | sort -u >/tmp/spared
stand_in=$(printf '%s\n' "$notice" | git hash-object -w --stdin)
comm -23 /tmp/versions /tmp/spared | sed "/$stand_in/d; s|.*|update refs/replace/& $stand_in|" | git update-ref --stdin`

// With --directory, git does not enter ignored directories such as node_modules.
const LIST = `${ENTER}
list() { GIT_LITERAL_PATHSPECS=0 git ls-files -z "$@"; }
candidates() { list --deduplicate -- "$@"; list -oi --exclude-standard --directory -- "$@"; }`

const SCRIPT = `${LIST}
hide=$1 base=$2 notice=$3
shift 3
candidates "$@" >/tmp/paths
[ -s /tmp/paths ] || exit 0
mkdir /tmp/git/info
echo '* filter=hidden -text -ident -working-tree-encoding' >/tmp/git/info/attributes
xargs -0 -r sh -ec "$hide" sh "$base" "$notice" </tmp/paths >/tmp/hidden
[ -s /tmp/hidden ] || exit 0
cat /tmp/hidden
${REPLACE}
`

const pathspecs = (reveal: string[]) => [
  ...CREDENTIAL_FILES.map((glob) => `:(glob)${glob}`),
  ...[...HARMLESS, ...reveal].map((glob) => `:(glob,exclude)${glob.replace(/^\/+/, '')}`),
]

/** False if `hideCredentials` would find nothing. It changes no file. */
export async function mayHoldCredentials(spec: SandboxSpec, reveal: string[]): Promise<boolean> {
  const found = await runScript(spec, `${LIST}\ncandidates "$@"`, { args: pathspecs(reveal) })
  return found.length > 0
}

/**
 * Replaces the worktree's credential files with a notice that git does not take for a change, and
 * returns their paths. They are the ones in `base`, and the ones that `prepare` left.
 */
export async function hideCredentials(
  spec: SandboxSpec,
  base: string,
  reveal: string[],
): Promise<string[]> {
  const output = await runScript(spec, SCRIPT, {
    args: [HIDE, commitId(base), NOTICE, ...pathspecs(reveal)],
  })
  return output.toString().split('\0').filter(Boolean)
}
