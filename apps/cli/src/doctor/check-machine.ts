import { examine, type Finding } from '@remit/core'
import { probeSandbox } from '@remit/worker'
import { execa } from 'execa'

/** `git merge-tree --write-tree` came with this one. */
const OLDEST_GIT = '2.38'

export const isRecentGit = (version: string) =>
  version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) >= 0

export const checkMachine = (mounts: readonly string[]): Promise<Finding[]> =>
  Promise.all([
    examine('sandbox', 'Do as it says above: Remit has no unsandboxed mode.', async () => {
      await probeSandbox(mounts)
      return 'bubblewrap starts a sandbox.'
    }),
    examine('git', `Install git ${OLDEST_GIT} or newer.`, async () => {
      const { stdout } = await execa('git', ['--version'])
      const version = stdout.replace('git version ', '')
      if (!isRecentGit(version)) throw new Error(`git ${version} is too old.`)
      return `git ${version}.`
    }),
  ])
