import { createPrivateKey } from 'node:crypto'
import { createAppAuth } from '@octokit/auth-app'
import { makeCache, PermanentError } from '@remit/core'
import { z } from 'zod'
import { connect, type Parameters, type Send } from './connect.ts'
import { withRepository, type Credential, type Identity } from './credential.ts'
import { id } from './objects.ts'
import { isRefusal } from './refusal.ts'

const KEEP_INSTALLATION_MS = 10 * 60_000
/** A token lives for an hour. */
const KEEP_TOKEN_MS = 50 * 60_000

const APP_REMEDIES = {
  401: "Check REMIT_GITHUB_APP_ID, REMIT_GITHUB_PRIVATE_KEY and this machine's clock.",
  403: "Check that the App's installation is not suspended.",
  404: 'Install the GitHub App on the repository, and check its name in the Policy.',
  422: 'Install the GitHub App on the repository.',
}
const INSTALLATION_REMEDIES = {
  403: 'Give the App write access to contents, issues and pull requests, and check that the repository is not archived or the conversation locked.',
  404: 'Check that it still exists, and that the App is installed on the repository.',
}

function readPrivateKey(pem: string) {
  try {
    return createPrivateKey(pem.replaceAll('\\n', '\n')).export({ type: 'pkcs8', format: 'pem' })
  } catch {
    throw new PermanentError(
      "REMIT_GITHUB_PRIVATE_KEY is not a private key. Set it to the whole content of the App's .pem file.",
    )
  }
}

export function appCredential(
  apiUrl: string,
  appId: string,
  privateKey: string,
  writesPerMinute?: number,
): Credential {
  const asApp = connect(apiUrl, APP_REMEDIES, {
    authStrategy: createAppAuth,
    auth: { appId, privateKey: readPrivateKey(privateKey) },
  })
  const identity = makeCache<Identity>(() => Infinity)
  const installations = makeCache<string>(() => KEEP_INSTALLATION_MS)
  const tokens = makeCache<string>(() => KEEP_TOKEN_MS)
  // Each installation has a rate limit of its own.
  const connections = new Map<string, Send>()

  async function findInstallation(repository: string) {
    const route = 'GET /repos/{owner}/{repo}/installation'
    const { data } = await asApp(route, withRepository(repository, route))
    return z.object({ id, permissions: z.record(z.string(), z.string()).default({}) }).parse(data)
  }

  const installationOf = (repository: string) =>
    installations.get(repository, async () => (await findInstallation(repository)).id)

  async function mint(installation: string, narrowing: Parameters = {}) {
    const { data } = await asApp('POST /app/installations/{installation_id}/access_tokens', {
      installation_id: installation,
      ...narrowing,
    })
    return z.object({ token: z.string() }).parse(data).token
  }

  /** An App that was installed afresh has a new installation, and the old one gives no token. */
  async function tokenFor(repository: string, get: (installation: string) => Promise<string>) {
    const attempt = async () => {
      const installation = await installationOf(repository)
      return { installation, token: await get(installation) }
    }
    return attempt().catch((error: unknown) => {
      if (!isRefusal(error, 404, 422)) throw error
      installations.forget(repository)
      return attempt()
    })
  }

  /** A repository that is transferred comes under its new owner's installation. */
  async function hasMoved(repository: string, from: string) {
    installations.forget(repository)
    return (await installationOf(repository)) !== from
  }

  async function request(repository: string, route: string, parameters?: Parameters) {
    const { installation, token } = await tokenFor(repository, (installation) =>
      tokens.get(installation, () => mint(installation)),
    )
    const send =
      connections.get(installation) ?? connect(apiUrl, INSTALLATION_REMEDIES, { writesPerMinute })
    connections.set(installation, send)
    try {
      return await send(route, {
        ...withRepository(repository, route, parameters),
        headers: { ...parameters?.headers, authorization: `token ${token}` },
      })
    } catch (error) {
      if (isRefusal(error, 401)) tokens.forget(installation)
      else if (!isRefusal(error, 403, 404) || !(await hasMoved(repository, installation)))
        throw error
      return null
    }
  }

  return {
    identity: () =>
      identity.get('', async () => {
        const { slug } = z.object({ slug: z.string() }).parse((await asApp('GET /app')).data)
        return { login: `${slug}[bot]`, slug }
      }),

    async request(...call) {
      // A request with a dead or wrong token had no effect, so even a write can be repeated.
      const answer = (await request(...call)) ?? (await request(...call))
      if (!answer) throw new Error('GitHub does not yet accept the token that it has just issued.')
      return answer
    },

    permissions: async (repository) => (await findInstallation(repository)).permissions,

    async gitToken(repository, repositoryId) {
      const { token } = await tokenFor(repository, (installation) =>
        mint(installation, { repository_ids: [BigInt(repositoryId)] }),
      )
      return token
    },
  }
}
