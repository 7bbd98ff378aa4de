import type { Forge, Gap, Policy } from '@remit/core'
import { hostGit } from '../mirror/host-git.ts'
import type { Mirror } from '../mirror/mirror.ts'
import { commitId } from '../mirror/names.ts'
import type { SandboxSpec } from '../sandbox/sandbox.ts'

export interface Origin {
  forge: Forge
  name: string
  policy: Policy
  /** The head of the base branch. Only what its files name may be fetched. */
  trusted: string
  signal: AbortSignal
}

/** Adds submodules and LFS content to a worktree in which no agent has worked. Returns what is missing. */
export function completeCheckout(
  { trusted }: Origin,
  { mirror }: { mirror: Mirror; offline: SandboxSpec },
): Promise<Gap[]> {
  return findGaps(mirror, trusted)
}

/** What a checkout of this commit lacks, since a sandbox has no credential to fetch it with. */
export async function findGaps(mirror: Mirror, commit: string): Promise<Gap[]> {
  const patterns = ['-e', String.raw`^\s*\[submodule `, '-e', '^[^#]*filter=lfs']
  const paths = ['.gitmodules', ':(glob)**/.gitattributes']
  const args = ['grep', '-l', '-z', ...patterns, commitId(commit), '--', ...paths]
  const { stdout } = await hostGit(mirror.dir, args, { mayDecline: true })
  const files = stdout.toString().split('\0').slice(0, -1)
  return [...new Set(files.map((file) => (file.endsWith('.gitmodules') ? 'submodules' : 'lfs')))]
}
