// Reads what a change does to the tests, from its commit and without running anything.
import { namesOf, type Evidence, type VerifyStep } from '@remit/core'
import { commitId, splitNul, type Work } from '../../git/formats.ts'
import { filesOf, type Mirror } from '../../git/host/mirror.ts'
import { withImport } from '../../git/host/scratch.ts'
import { allowMatcher } from '../check/scope.ts'
import { alteredChecks } from './altered.ts'
import { weakenedAssertions } from './assertions.ts'
import { replacedAssertions, withOtherExits } from './tampering.ts'
import { testOverlay, weakenedTests } from './test-files.ts'

export type Change = Awaited<ReturnType<typeof readChange>>

/** The change is what `work` adds to `tip`. `commands` are the `steps` that it has to pass. */
export function readChange(mirror: Mirror, tip: string, work: Work, steps: VerifyStep[]) {
  return withImport(mirror, work, async ({ git, commit, files }) => {
    const shared = await git(['merge-base', commitId(tip), commit], { mayDecline: true })
    const base = shared.stdout.toString().trim() || tip
    const [{ stdout }, before, after] = await Promise.all([
      git(['diff-tree', '-r', '-z', '--name-only', base, commit]),
      filesOf(mirror, base),
      files(),
    ])
    const change = { paths: splitNul(stdout), before, after }
    const all = steps.map(({ run }) => run)
    // Together, so that their files are read by one process.
    const [removed, weakened, exits, replaced] = await Promise.all([
      weakenedTests(change),
      weakenedAssertions(change),
      withOtherExits(change),
      replacedAssertions(change),
    ])
    const altered = [...new Set([...(await alteredChecks(all, change)), ...replaced])]
    const found = { ...removed, weakened: weakened.names, altered }
    const cautions: Evidence = {}
    for (const kind of ['deleted', 'skipped', 'weakened', 'altered'] as const) {
      if (found[kind].length > 0) cautions[kind] = namesOf(found[kind])
    }
    const tests = await testOverlay(change)
    const overlay = tests && { ...tests, from: work }
    const doubts = { restoredTests: removed.restore, restoredAssertions: weakened.restore, exits }
    return { base, commands: commandsFor(steps, change.paths), cautions, overlay, doubts }
  })
}

export function commandsFor(steps: VerifyStep[], changed: string[]): string[] {
  const due = steps.filter(({ paths }) => {
    const matches = paths && allowMatcher(paths)
    return !matches || changed.some((path) => matches(path, false))
  })
  return [...new Set(due.map(({ run }) => run))]
}
