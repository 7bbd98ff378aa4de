import { emit } from '../emit.ts'
import { countCommits, listRefs } from '../git/git.ts'
import { readCommits } from '../git/read-commits.ts'
import { pushedCommitJson, repositoryJson, repositoryUrls } from '../json/repositories.ts'
import { isPull, type RefUpdate, type RepositoryRecord, type State, timestamp } from '../state.ts'
import { setClosed } from './issues.ts'
import { synchronize } from './pulls.ts'
import { withLock } from './with-lock.ts'

const NO_COMMIT = '0'.repeat(40)

/**
 * Runs `change` alone on the repository. Each ref that it moved is then recorded and announced,
 * and the pull requests from that branch follow it.
 */
export function updateRefs<T>(
  state: State,
  repository: RepositoryRecord,
  pusher: string,
  change: () => Promise<T>,
): Promise<T> {
  const { gitDirectory } = repository
  return withLock(repository, async () => {
    const old = repository.refs
    const result = await change()
    const current = await listRefs(gitDirectory)
    repository.refs = current
    for (const ref of new Set([...old.keys(), ...current.keys()])) {
      const before = old.get(ref) ?? NO_COMMIT
      const after = current.get(ref) ?? NO_COMMIT
      if (before === after) continue
      const moved = old.has(ref) && current.has(ref)
      const forced = moved && (await countCommits(gitDirectory, after, before)) > 0
      const update = { ref, before, after, forced, pusher }
      await updatePulls(state, repository, update)
      repository.refUpdates.push(update)
      repository.updatedAt = timestamp(state)
      await emitPush(state, repository, update, [...old.values()])
    }
    return result
  })
}

async function updatePulls(state: State, repository: RepositoryRecord, update: RefUpdate) {
  const issues = [...repository.issues, ...(repository.parent?.issues ?? [])]
  for (const issue of issues.filter(isPull)) {
    const { head } = issue.pull
    if (issue.closedAt || head.repository !== repository) continue
    if (`refs/heads/${head.ref}` !== update.ref) continue
    if (update.after === NO_COMMIT) setClosed(state, issue, update.pusher, true)
    else await synchronize(state, issue, update.pusher)
  }
}

async function emitPush(
  state: State,
  repository: RepositoryRecord,
  { ref, before, after, forced, pusher }: RefUpdate,
  known: string[],
) {
  const created = before === NO_COMMIT
  const deleted = after === NO_COMMIT
  const read = async (...selection: string[]) => {
    const commits = deleted ? [] : await readCommits(repository.gitDirectory, after, ...selection)
    return commits.map((commit) => pushedCommitJson(state, repository, commit))
  }
  const [commits, [headCommit]] = await Promise.all([
    read('--not', ...(created ? known : [before])),
    read('-1'),
  ])
  emit(state, 'push', repository, pusher, {
    ref,
    before,
    after,
    created,
    deleted,
    forced,
    base_ref: null,
    compare: `${repositoryUrls(state, repository).html}/compare/${before}...${after}`,
    commits,
    head_commit: headCommit ?? null,
    pusher: { name: pusher, email: null },
    // This event alone gives these two times in epoch seconds.
    repository: {
      ...repositoryJson(state, repository),
      created_at: Date.parse(repository.createdAt) / 1000,
      pushed_at: Date.parse(repository.updatedAt) / 1000,
    },
  })
}
