import { commitId } from '../mirror/names.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import { ENTER, runScript } from './run-script.ts'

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
  if git ls-files --error-unmatch -- "$path" >/dev/null 2>&1; then
    # One that is not in the base commit is the work of the agent.
    git cat-file -e "$base:$path" 2>/dev/null || continue
    git update-index --skip-worktree -- "$path"
  fi
  printf "%s\n" "$notice" >"$path"
  printf "%s\0" "$path"
done`

// With --directory, git does not enter ignored directories such as node_modules.
const SCRIPT = `${ENTER}
hide=$1 base=$2 notice=$3
shift 3
list() { GIT_LITERAL_PATHSPECS=0 git ls-files -z "$@"; }
{ list -- "$@"; list -oi --exclude-standard --directory -- "$@"; } >/tmp/paths
xargs -0 -r sh -ec "$hide" sh "$base" "$notice" </tmp/paths
`

/**
 * Replaces the worktree's credential files with a notice that git does not take for a change, and
 * returns their paths. They are the ones in `base`, and the ones that `prepare` left.
 */
export async function hideCredentials(
  spec: SandboxSpec,
  base: string,
  reveal: string[],
): Promise<string[]> {
  const pathspecs = [
    ...CREDENTIAL_FILES.map((glob) => `:(glob)${glob}`),
    ...[...HARMLESS, ...reveal].map((glob) => `:(glob,exclude)${glob.replace(/^\/+/, '')}`),
  ]
  const output = await runScript(spec, SCRIPT, {
    args: [HIDE, commitId(base), NOTICE, ...pathspecs],
  })
  return output.toString().split('\0').filter(Boolean)
}
