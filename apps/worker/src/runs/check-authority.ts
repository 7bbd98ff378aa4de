import { sourceOf, type Mandate, type Policy, type RepositoryPolicy } from '@remit/core'
import { currentPolicy } from '@remit/core/store'
import type { WorkerServices } from '../services.ts'
import { patiently } from './patiently.ts'
import { RunEnded } from './run.ts'

/** Today's Policy, if it and the actor's Source still stand behind the Mandate. */
export async function checkAuthority(
  { store, sources }: WorkerServices,
  repositoryName: string,
  { actor: { sender, place } }: Mandate,
  signal: AbortSignal,
): Promise<{ policy: Policy; repository: RepositoryPolicy }> {
  const { policy } = await currentPolicy(store)
  const repository = policy.repositories[repositoryName]
  const isAuthorised = () =>
    sourceOf(sources, place).isAuthorised(sender, place, policy, repositoryName)
  if (repository && (await patiently(isAuthorised, signal))) return { policy, repository }
  throw new RunEnded({ kind: 'unauthorised', actor: sender.name })
}
