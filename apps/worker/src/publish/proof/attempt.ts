// Runs `verify` commands on a clean checkout, and reads which tests failed.
import { commitId, splitNul } from '../../git/formats.ts'
import { replaceWithInstalled } from '../../git/sandboxed/installed-files.ts'
import { ENTER, runScript, WorktreeError } from '../../git/sandboxed/script.ts'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import { writeInSandbox } from '../../sandbox/sandbox.ts'
import type { InstallCache } from '../../workspace/install-cache.ts'
import {
  checkOutClean,
  hasInstall,
  type BuildContext,
  type Revision,
} from '../../workspace/install.ts'
import type { RunDir } from '../../workspace/run-dirs.ts'
import { runTests, type Failure } from '../../workspace/setup.ts'
import type { Standby } from '../../workspace/standby.ts'
import { readReport, type TestReport } from './reports.ts'
import type { TestOverlay } from './test-files.ts'

/** The tests of a commit, to be put on top of another. */
export interface Overlay extends TestOverlay {
  from: Revision
}

/** Of one of the commands. Only a failure of `prepare` has no report. */
export type TestFailure = Failure & { report?: TestReport }

interface AttemptOptions {
  overlay?: Overlay
  standby?: Standby
  /** Called once the checkout is ready, so that other work can go on beside the commands. */
  onTests?: () => void
}

export async function attempt(
  build: BuildContext,
  installs: InstallCache,
  revision: Revision,
  commands: string[],
  { overlay, standby, onTests }: AttemptOptions = {},
) {
  const { signal } = build
  const { isDetected } = build.setup
  using runDir = await (standby?.take(build, 'verify') ??
    build.runDirs.open(build.name, build.repository, build.image))
  const gaps = await checkOutClean(build, runDir, { bundle: overlay?.from.bundle, ...revision })
  const prepareFailure = hasInstall(build)
    ? (await installs.stage(build, revision, runDir, { needsCaches: true })).failure
    : null
  if (hasInstall(build)) await replaceWithInstalled(runDir.offline, signal)
  if (overlay) await applyOverlay(runDir, overlay, signal)
  // A `verify` that the Policy sets may not need what a detected `prepare` installs.
  const cannotRun = prepareFailure && (isDetected.verify || !isDetected.prepare)
  const failures: TestFailure[] = cannotRun ? [prepareFailure] : []
  if (onTests) setImmediate(onTests)
  const startedAt = performance.now()
  for (const command of cannotRun ? [] : commands) {
    const sinceMs = Date.now()
    const failure = await runTests(build, runDir, command)
    if (!failure) continue
    const files = await readJunitFiles(runDir, sinceMs, signal)
    const report = readReport(failure.log, files)
    // The log is masked already. XML may escape a secret, so it is masked once it is parsed.
    for (const test of report.failed) test.name = build.secrets.mask(test.name)
    failures.push({ ...failure, report })
  }
  return { failures, gaps, blocked: runDir.blocked, testsMs: performance.now() - startedAt }
}

const APPLY = String.raw`${ENTER}
commit=$1
shift
[ $# = 0 ] || git rm -q -r -f --ignore-unmatch -- "$@"
xargs -0 -r git checkout -q "$commit" --`

async function applyOverlay({ offline }: RunDir, overlay: Overlay, signal: AbortSignal) {
  const { from, copied, removed, written } = overlay
  const input = copied.map((path) => `${path}\0`).join('')
  await runScript(offline, APPLY, { args: [commitId(from.commit), ...removed], input, signal })
  for (const { path, text } of written)
    await writeInSandbox(offline, `${WORKTREE}/${path}`, text, signal)
}

const READ_JUNIT = String.raw`
find ${WORKTREE} \( -name node_modules -o -name .git \) -prune -o -type f -name '*.xml' -newermt "@$1" -print0 2>/dev/null |
  xargs -0 -r grep -lZE '<(failure|error)[ />]' -- | sort -z |
  while IFS= read -r -d '' path; do tr -d '\0' <"$path"; printf '\0'; done || true`

const MAX_JUNIT_BYTES = 16 * 1024 ** 2

/** The XML files with failures that were written since a time. None if they cannot all be read. */
async function readJunitFiles({ offline }: RunDir, sinceMs: number, signal: AbortSignal) {
  const options = { args: [String(sinceMs / 1000)], signal, maxBytes: MAX_JUNIT_BYTES }
  try {
    return splitNul(await runScript(offline, READ_JUNIT, options))
  } catch (error) {
    if (error instanceof WorktreeError) return []
    throw error
  }
}
