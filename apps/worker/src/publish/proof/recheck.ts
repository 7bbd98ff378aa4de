// Runs a change that has passed again, if it may have passed only by dropping or weakening tests,
// or by ending their runner. Reading the change cannot tell: all also have honest uses.
import { namesOf, type Evidence } from '@remit/core'
import type { InstallCache } from '../../workspace/install-cache.ts'
import type { BuildContext, Revision } from '../../workspace/install.ts'
import { attempt, type TestFailure } from './attempt.ts'
import type { Change } from './change.ts'
import type { TestOverlay } from './test-files.ts'

/** The files without whose edits the commands do not pass. */
export async function recheck(
  build: BuildContext,
  installs: InstallCache,
  work: Revision,
  { base, commands, doubts }: Change,
): Promise<Pick<Evidence, 'oldTestsFail' | 'altered'>> {
  async function blame(tests: TestOverlay, counts: (failure: TestFailure) => boolean) {
    const paths = [...tests.copied, ...tests.written.map(({ path }) => path)]
    if (paths.length === 0) return []
    const overlay = { ...tests, from: { commit: base } }
    const { failures } = await attempt(build, installs, work, commands, { overlay })
    return failures.some((it) => it.report && counts(it)) ? paths : []
  }
  const dropping = await blame(doubts.restoredTests, () => true)
  if (dropping.length > 0) return { oldTestsFail: namesOf(dropping) }
  const weakening = await blame(doubts.restoredAssertions, () => true)
  if (weakening.length > 0) return { altered: namesOf(weakening) }
  // A script that runs before the tests ends the command too, but they pass without its exit.
  const ending = await blame(doubts.exits.failing, endsRunner)
  const hiding = ending.length > 0 ? await blame(doubts.exits.removed, hasRunToEnd) : []
  return hiding.length > 0 ? { altered: namesOf(hiding) } : {}
}

const hasRunToEnd = ({ cause }: TestFailure) => cause?.kind !== 'timeout' && cause?.kind !== 'limit'

/** If a test has only started a program that exits, the runner goes on and names that test. */
function endsRunner(failure: TestFailure): boolean {
  const failed = failure.report?.failed ?? []
  const hasDied = failed.length === 0 || failed.some(({ isUnloaded }) => isUnloaded)
  return hasDied && hasRunToEnd(failure)
}
