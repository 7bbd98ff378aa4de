import { commitId } from '../mirror/names.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'
import { ENTER, runScript } from './run-script.ts'

/** Whether there are commits that `published` lack, or edits, or new files that are not ignored. */
export async function hasUnpublishedWork(spec: SandboxSpec, published: string[]): Promise<boolean> {
  const script = `${ENTER}
    git rev-list -1 "$head" --not "$@" --
    edited_since_prepare
    git --no-optional-locks status --porcelain --no-renames --ignore-submodules=dirty`
  const output = await runScript(spec, script, { args: published.map(commitId) })
  return output.length > 0
}
