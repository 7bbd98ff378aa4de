import { makeCache, PermanentError } from '@remit/core'
import { z } from 'zod'
import type { GitHubAuth, GitHubSettings } from '../settings.ts'
import { appCredential } from './app-credential.ts'
import type { Credential } from './credential.ts'
import { repository } from './objects.ts'
import { tokenCredential } from './token-credential.ts'

export const DEFAULT_API_URL = 'https://api.github.com'
const KEEP_REPOSITORY_MS = 60_000
const KEEP_ID_MS = 10 * 60_000

export const details = repository.extend({
  default_branch: z.string(),
  clone_url: z.url(),
  ssh_url: z.string(),
})

export interface Api extends Credential {
  /** Asks GitHub every time: which branch is the default decides what may be pushed. */
  repository(name: string): Promise<z.output<typeof details>>
  /** As it was within the last minute. */
  knownRepository(name: string): Promise<z.output<typeof details>>
  /** Of whichever repository answers to this name, even as a former one. Null if none does. */
  repositoryId(name: string): Promise<string | null>
}

function credentialFor(
  apiUrl: string,
  auth: GitHubAuth | null,
  writesPerMinute?: number,
): Credential {
  if (!auth) {
    throw new PermanentError(
      'Remit cannot sign in to GitHub. Set REMIT_GITHUB_APP_ID and REMIT_GITHUB_PRIVATE_KEY, or REMIT_GITHUB_TOKEN.',
    )
  }
  return auth.kind === 'app'
    ? appCredential(apiUrl, auth.appId, auth.privateKey, writesPerMinute)
    : tokenCredential(apiUrl, auth.token, writesPerMinute)
}

export function makeApi({ apiUrl = DEFAULT_API_URL, auth, writesPerMinute }: GitHubSettings): Api {
  let made: Credential | undefined
  const credential = () =>
    (made ??= credentialFor(apiUrl.replace(/\/+$/, ''), auth, writesPerMinute))
  const repositories = makeCache<z.output<typeof details>>(() => KEEP_REPOSITORY_MS)
  const ids = makeCache<string | null>((id) => (id ? KEEP_ID_MS : KEEP_REPOSITORY_MS))
  const api: Api = {
    identity: async () => credential().identity(),
    request: async (...call) => credential().request(...call),
    permissions: async (name) => credential().permissions(name),
    gitToken: async (...call) => credential().gitToken(...call),
    knownRepository: (name) =>
      repositories.get(name, async () =>
        details.parse((await api.request(name, 'GET /repos/{owner}/{repo}')).data),
      ),
    repositoryId: (name) =>
      ids.get(name, async () => {
        try {
          return (await api.knownRepository(name)).id
        } catch (error) {
          if (error instanceof PermanentError) return null
          throw error
        }
      }),
    repository(name) {
      repositories.forget(name)
      return api.knownRepository(name)
    },
  }
  return api
}
