import type { Gap } from '@remit/core'
import { hostGit } from '../mirror/host-git.ts'
import type { Mirror } from '../mirror/mirror.ts'
import { commitId } from '../mirror/names.ts'

/** What a checkout of this commit lacks, since a sandbox has no credential to fetch it with. */
export async function findGaps(mirror: Mirror, commit: string): Promise<Gap[]> {
  const patterns = ['-e', String.raw`^\s*\[submodule `, '-e', '^[^#]*filter=lfs']
  const paths = ['.gitmodules', ':(glob)**/.gitattributes']
  const args = ['grep', '-l', '-z', ...patterns, commitId(commit), '--', ...paths]
  const { stdout } = await hostGit(mirror.dir, args, { mayDecline: true })
  const files = stdout.toString().split('\0').slice(0, -1)
  return [...new Set(files.map((file) => (file.endsWith('.gitmodules') ? 'submodules' : 'lfs')))]
}
