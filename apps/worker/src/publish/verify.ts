// Runs the repository's `verify` commands on a submission.
import { code, codeBlock, evidenceLines, loadOnce, namesOf, type Verification } from '@remit/core'
import type { Ticket } from '@remit/store'
import { renderPrompt } from '../agent/agent.ts'
import type { Work } from '../git/formats.ts'
import { WorktreeError } from '../git/sandboxed/script.ts'
import { RUN_DIR } from '../sandbox/inside/paths.ts'
import { writeInSandbox } from '../sandbox/sandbox.ts'
import type { BuildContext, Revision } from '../workspace/install.ts'
import type { InstallCache } from '../workspace/install-cache.ts'
import { failedTests } from '../workspace/log-excerpt.ts'
import type { SetupCache } from '../workspace/setup.ts'
import type { Workspace } from '../workspace/workspace.ts'
import { attempt, type TestFailure } from './proof/attempt.ts'
import { commandsFor, readChange, type Change } from './proof/change.ts'
import { prove } from './proof/prove.ts'
import { recheck } from './proof/recheck.ts'
import { compareFailures, namesIn } from './proof/reports.ts'

const VERIFY_LOG = `${RUN_DIR}/verify.log`

/** What `verify` found on a base, so that a Run's second submission need not wait for it again. */
const baseFailures = new WeakMap<Workspace, Map<string, TestFailure[]>>()

interface VerifyContext extends Pick<BuildContext, 'policy' | 'repository' | 'signal'> {
  ticket: Pick<Ticket, 'branch' | 'trial'>
  setups: SetupCache
  installs: InstallCache
  /** Work inside `free` is not charged to the Ticket's minutes. `charge` adds some of it back. */
  clock: { free<T>(work: () => Promise<T>): Promise<T>; charge(ms: number): void }
}

interface Verified {
  verification: Verification
  /** All that the failing command printed. */
  log?: string
}

/**
 * Runs `verify` on the commit to be published, in a run directory that no agent has touched. A
 * command that fails is also run on the base, and a failure that the change caused is reported first.
 */
export async function verify(
  context: VerifyContext,
  workspace: Workspace,
  work: Work,
  onTests?: () => void,
): Promise<Verified> {
  const { policy, repository, clock, installs, setups, ticket, signal } = context
  const { image, base: checkout } = workspace.build
  const setup = await setups(workspace.runDir.mirror, checkout.commit, repository, image)
  const build: BuildContext = { ...workspace.build, policy, repository, setup, signal }
  const isDetected = setup.isDetected.verify
  const tip = comparedTip(ticket.branch, workspace)
  const reading = loadOnce(() => readChange(workspace.runDir.mirror, tip, work, setup.verify))
  // Unless it chooses the commands, the change is read while they run.
  const hasPaths = setup.verify.some(({ paths }) => paths)
  const commands = hasPaths ? (await reading.get()).commands : commandsFor(setup.verify, [])
  if (commands.length === 0) {
    const why = setup.verify.length === 0 ? { isOff: !isDetected } : { unmatched: true }
    return { verification: { result: 'not-configured', ...why, ...(await reading.get()).cautions } }
  }

  async function run(revision: Revision, due: string[]) {
    const result = await attempt(build, installs, revision, due, {
      standby: workspace.runDir.standby,
      onTests() {
        reading.get().catch(() => {})
        onTests?.()
      },
    })
    for (const host of result.blocked) workspace.runDir.blocked.add(host)
    return result
  }

  async function failuresOnBase({ base }: Change, failures: TestFailure[]) {
    const due = commands.filter((command) => failures.some((it) => it.command === command))
    const key = JSON.stringify([base, setup, due])
    const known = baseFailures.get(workspace) ?? new Map<string, TestFailure[]>()
    const before = known.get(key) ?? (await run({ commit: base }, due)).failures
    baseFailures.set(workspace, known.set(key, before))
    return before
  }

  async function proofOf(
    { base, overlay }: Change,
    { result, byTest, altered }: Verification,
  ): Promise<Pick<Verification, 'proof'>> {
    const addsNoFailure = result === 'passed' || byTest?.added.total === 0
    if (!overlay || !addsNoFailure || altered || ticket.trial) return {}
    // An upload has no pull request to hold up, and is deleted once its result is fetched.
    if (build.forge.pullRequests) return { proof: { state: 'pending', base } }
    try {
      return { proof: await prove(build, installs, { base, commands, overlay }) }
    } catch (error) {
      if (error instanceof WorktreeError) return { proof: { state: 'unfinished' } }
      throw error
    }
  }

  // Only the tests of the change are charged, and only once it is known that they can run here.
  return clock.free(async () => {
    const { failures, gaps, testsMs } = await run(work, commands)
    const change = await reading.get()
    const cautions = { ...change.cautions }
    const before = failures.length > 0 ? await failuresOnBase(change, failures) : []
    const { verification: found, log } = summarise(commands, failures, before, isDetected)
    if (found.result !== 'not-configured') clock.charge(testsMs)
    if (found.result === 'passed' && !cautions.altered) {
      Object.assign(cautions, await recheck(build, installs, work, change))
    }
    const verification: Verification =
      found.result === 'passed' && (cautions.altered ?? cautions.oldTestsFail)
        ? { result: 'not-configured', command: found.command }
        : found
    const unpinned = setup.versions.filter(({ pin }) => pin && !pin.isMet)
    const extras = { gaps, ...(unpinned.length > 0 && { unpinned }), ...cautions }
    const whole = { ...verification, ...extras }
    return { verification: { ...whole, ...(await proofOf(change, whole)) }, log }
  })
}

/** `failures` are the change's and `before` the base's. Each is from `commands` or from `prepare`. */
function summarise(
  commands: string[],
  failures: TestFailure[],
  before: TestFailure[],
  isDetected: boolean,
): Verified {
  const isFromPrepare = ({ command }: TestFailure) => !commands.includes(command)
  const onBase = ({ command }: TestFailure) => before.find((it) => it.command === command)
  const compare = (failure: TestFailure) =>
    compareFailures(failure.report?.failed ?? [], onBase(failure)?.report?.failed ?? [])
  const namesTests = (failure?: TestFailure) => Boolean(failure?.report?.failed.length)
  const addsFailedTest = (it: TestFailure) => namesTests(onBase(it)) && compare(it).added.length > 0
  /** What is missing both with and without the change, so that the command cannot judge the change. */
  function causeOf(failure: TestFailure) {
    const other = onBase(failure)
    if (!isDetected || !other) return undefined
    if (isFromPrepare(failure)) return other.cause ?? { kind: 'install' as const, names: [] }
    const addsFailure =
      addsFailedTest(failure) || !failedTests(failure.log).isSubsetOf(failedTests(other.log))
    return other.cause?.kind === failure.cause?.kind && !addsFailure ? other.cause : undefined
  }

  const shown =
    failures.find((it) => !onBase(it)) ??
    failures.find(addsFailedTest) ??
    failures.find((it) => !causeOf(it)) ??
    failures[0]
  if (!shown) return { verification: { result: 'passed', command: joinCommands(commands) } }
  const { command, output, log } = shown
  const cause = causeOf(shown)
  if (cause) return { verification: { result: 'not-configured', command, output, cause } }
  // On a base that cannot be prepared, the command never ran.
  const base = onBase(shown) ? 'failed' : before.some(isFromPrepare) ? undefined : 'passed'
  const verification = { result: 'failed', command, output, base, isDetected } as const
  // That no failure is new can be said only if every failing command has named all of its own.
  const isListed = (it: TestFailure) =>
    namesTests(it) &&
    namesTests(onBase(it)) &&
    !it.report?.isPartial &&
    it.cause?.kind !== 'timeout'
  if (!addsFailedTest(shown) && !failures.every(isListed)) return { verification, log }
  const { added, shared } = compare(shown)
  const byTest = { added: namesOf(namesIn(added)), shared: namesOf(namesIn(shared)) }
  return { verification: { ...verification, byTest }, log }
}

/** As one line that a person could run. */
const joinCommands = (commands: string[]) =>
  commands.map((it) => (commands.length > 1 && it.startsWith('cd ') ? `(${it})` : it)).join(' && ')

/** On Remit's own branch the change is the whole pull request. On another, it is what Remit adds. */
function comparedTip(ownBranch: string, { remoteState }: Workspace) {
  const { branch, baseBranch, detour } = remoteState.destination
  const isOwn = branch === ownBranch && detour !== 'fork'
  return (isOwn && remoteState.tips[baseBranch]) || remoteState.start
}

/** Tells the agent why verification failed, and puts the whole output in its sandbox. */
export async function explainFailure(
  { runDir }: Workspace,
  { command, output, base, byTest }: Extract<Verification, { result: 'failed' }>,
  log: string,
  signal: AbortSignal,
): Promise<string> {
  const rest = await writeInSandbox(runDir.offline, VERIFY_LOG, log, signal).then(
    () => `Its whole output is in ${VERIFY_LOG}.`,
    () => '',
  )
  const prompt = base === 'failed' ? 'verify-failed-on-base' : 'verify-failed'
  const [compared = 'It also fails without your change, though perhaps for another reason.'] =
    evidenceLines({ byTest }, 'en')
  return renderPrompt(prompt, { command: code(command), output: codeBlock(output), rest, compared })
}
