import { GitError } from '../mirror/host-git.ts'
import type { Mirror } from '../mirror/mirror.ts'
import { patiently } from '../runs/patiently.ts'
import type { Run } from '../runs/run.ts'

const NO_SUCH_COMMIT = /not our ref|unadvertised object/

/** Fetches the commits that saved work builds on. False if the remote has discarded one. */
export function fetchSaved({ forge, ticket, signal }: Run, mirror: Mirror, needs: string[]) {
  return patiently(async () => {
    try {
      await mirror.fetchCommits(await forge.remote(ticket.repository), needs, signal)
      return true
    } catch (error) {
      if (error instanceof GitError && NO_SUCH_COMMIT.test(error.message)) return false
      throw error
    }
  }, signal)
}
