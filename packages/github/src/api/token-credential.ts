import { makeCache, PermanentError } from '@remit/core'
import { connect } from './connect.ts'
import { withRepository, type Credential, type Identity } from './credential.ts'
import { user } from './objects.ts'

const REMEDIES = {
  401: 'REMIT_GITHUB_TOKEN is wrong, expired or revoked: replace it.',
  403: 'Give REMIT_GITHUB_TOKEN write access to contents, issues and pull requests, and check that the repository is not archived or the conversation locked.',
  404: 'Check that it still exists, and that REMIT_GITHUB_TOKEN has access to the repository.',
}

export function tokenCredential(
  apiUrl: string,
  token: string,
  writesPerMinute?: number,
): Credential {
  // `fetch` would quote a malformed header, token and all, in its error.
  if (!/^[!-~]+$/.test(token)) {
    throw new PermanentError('REMIT_GITHUB_TOKEN must be the token alone, on one line.')
  }
  const send = connect(apiUrl, REMEDIES, { auth: token, writesPerMinute })
  const identity = makeCache<Identity>(() => Infinity)
  return {
    identity: () =>
      identity.get('', async () => ({
        login: user.parse((await send('GET /user')).data).login,
        slug: null,
      })),
    request: (repository, route, parameters) =>
      send(route, withRepository(repository, route, parameters)),
    permissions: async () => null,
    gitToken: async () => token,
  }
}
