// Decides whether a sandbox may read a repository that is named as a submodule or a git dependency.
import type { Forge, MissingContent, Policy, Remote } from '@remit/core'

/** A repository, and the commit whose files may name other repositories to fetch. */
export interface TrustedRepository {
  forge: Forge
  name: string
  policy: Policy
  /** The head of the base branch. Only what its files name may be fetched. */
  trusted: string
  signal: AbortSignal
}

export type Link = { name: string; remote: Remote } | Pick<MissingContent, 'cause'>

/** `served` are the private repositories that the file with this address may name. */
export async function linkRepository(
  { forge, name, policy }: TrustedRepository,
  url: string,
  served = Object.keys(policy.repositories),
): Promise<Link> {
  if (!forge.linkedRemote) return { cause: 'local' }
  const linked = await forge.linkedRemote(name, url, served)
  if (!linked) return { cause: 'not-allowed' }
  // What is fetched goes into the mirror, the installs and the spares, which all of a repository's
  // Tickets share. So one requester's access is not enough: an admin must allow it for everybody.
  const isAllowed =
    linked.name === name || policy.repositories[name]?.readPrivate.includes(linked.name)
  return linked.isPrivate && !isAllowed ? { cause: 'private' } : linked
}
