import { makeCache, type Forge, type Repository } from '@remit/core'
import { branchHead } from '../api/branch-head.ts'
import { gitAuthorization } from '../api/credential.ts'
import type { Api } from '../api/make-api.ts'
import * as objects from '../api/objects.ts'
import { tameMessage } from '../markdown/tame.ts'
import { commitAddressOf } from '../triggers/commit-facts.ts'
import { addressOf, SOURCE_NAME } from '../triggers/place.ts'
import { checksOn } from './checks.ts'
import { setDraft } from './set-draft.ts'
import { openPullRequest } from './open-pull-request.ts'
import { pullRequestOf } from './pull-request.ts'

export function makeForge(api: Api): Forge {
  const account = makeCache<objects.User>(() => Infinity)

  /** GitHub credits a commit to the account whose no-reply address it bears. */
  async function committerIn(name: string, cloneUrl: string): Promise<Repository['committer']> {
    const { id, login } = await account.get('', async () => {
      const { login: username } = await api.identity()
      const { data } = await api.request(name, 'GET /users/{username}', { username })
      return objects.user.parse(data)
    })
    return { name: login, email: `${id}+${login}@users.noreply.${new URL(cloneUrl).hostname}` }
  }

  return {
    holds: (name) => name.includes('/'),
    delivery: 'pull-request',

    async repository(name) {
      const { default_branch, clone_url } = await api.repository(name)
      return { defaultBranch: default_branch, committer: await committerIn(name, clone_url) }
    },

    async remote(name) {
      const { id, clone_url } = await api.knownRepository(name)
      const token = await api.gitToken(name, id)
      return {
        url: clone_url,
        env: {
          GIT_TERMINAL_PROMPT: '0',
          GIT_CONFIG_COUNT: '2',
          GIT_CONFIG_KEY_0: `http.${new URL(clone_url).origin}/.extraheader`,
          GIT_CONFIG_VALUE_0: `Authorization: ${gitAuthorization(token)}`,
          GIT_CONFIG_KEY_1: 'credential.helper',
          GIT_CONFIG_VALUE_1: '',
        },
      }
    },

    branchHead: (name, branch) => branchHead(api, name, branch),

    async pullRequest(name, number) {
      const { data } = await api.request(name, 'GET /repos/{owner}/{repo}/pulls/{number}', {
        number,
      })
      return pullRequestOf(objects.pullRequest.parse(data))
    },

    tameMessage(message, origin) {
      const isIssue =
        origin?.source === SOURCE_NAME && origin.pullRequest === null && !commitAddressOf(origin)
      return tameMessage(message, isIssue ? addressOf(origin).number : null)
    },

    openPullRequest: (name, draft) => openPullRequest(api, name, draft),
    markReady: (name, number) => setDraft(api, name, number, false),
    markDraft: (name, number) => setDraft(api, name, number, true),
    checks: (name, commit) => checksOn(api, name, commit),
  }
}
