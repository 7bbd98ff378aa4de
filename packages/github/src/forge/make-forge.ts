import { makeCache, type Forge, type Remote, type Repository } from '@remit/core'
import { branchHead } from '../api/branch-head.ts'
import { gitAuthorization } from '../api/credential.ts'
import type { Api } from '../api/make-api.ts'
import * as objects from '../api/objects.ts'
import { tameMessage } from '../markdown/tame.ts'
import { commitAddressOf } from '../triggers/commit-facts.ts'
import { addressOf, SOURCE_NAME } from '../triggers/place.ts'
import { checksOn } from './checks.ts'
import { linkedName, lookUpRepository } from './linked-repository.ts'
import { setDraft } from './set-draft.ts'
import { openPullRequest } from './open-pull-request.ts'
import { pullRequestOf } from './pull-request.ts'

const KEEP_LINKED_MS = 60_000

export function makeForge(api: Api): Forge {
  const account = makeCache<objects.User>(() => Infinity)
  const lookedUp = makeCache<Awaited<ReturnType<typeof lookUpRepository>>>(() => KEEP_LINKED_MS)

  /** GitHub credits a commit to the account whose no-reply address it bears. */
  async function committerIn(name: string, cloneUrl: string): Promise<Repository['committer']> {
    const { id, login } = await account.get('', async () => {
      const { login: username } = await api.identity()
      const { data } = await api.request(name, 'GET /users/{username}', { username })
      return objects.user.parse(data)
    })
    return { name: login, email: `${id}+${login}@users.noreply.${new URL(cloneUrl).hostname}` }
  }

  async function remote(name: string): Promise<Remote> {
    const { id, clone_url } = await api.knownRepository(name)
    return remoteAt(clone_url, await api.gitToken(name, id))
  }

  return {
    holds: (name) => name.includes('/'),
    delivery: 'pull-request',

    async repository(name) {
      const { default_branch, clone_url } = await api.repository(name)
      return {
        defaultBranch: default_branch,
        committer: await committerIn(name, clone_url),
        url: clone_url,
      }
    },

    remote,

    async linkedRemote(from, url, served) {
      const asked = linkedName(await api.knownRepository(from), url)
      if (!asked) return null
      const servedAs = (name: string) =>
        served.find((each) => each.toLowerCase() === name.toLowerCase())
      // A URL may still have a repository's former name, which only GitHub can tell.
      const found = servedAs(asked)
        ? null
        : await lookedUp.get(`${from} ${asked}`, () => lookUpRepository(api, from, asked))
      const name = servedAs(found?.full_name ?? asked)
      if (name) return { name, remote: await remote(name) }
      if (!found || found.private) return null
      return { name: found.full_name.toLowerCase(), remote: remoteAt(found.clone_url, null) }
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

/** Without a token, git asks as nobody: an empty header also cancels any of the machine's. */
function remoteAt(url: string, token: string | null): Remote {
  return {
    url,
    env: {
      GIT_TERMINAL_PROMPT: '0',
      GIT_CONFIG_COUNT: '2',
      GIT_CONFIG_KEY_0: `http.${new URL(url).origin}/.extraheader`,
      GIT_CONFIG_VALUE_0: token ? `Authorization: ${gitAuthorization(token)}` : '',
      GIT_CONFIG_KEY_1: 'credential.helper',
      GIT_CONFIG_VALUE_1: '',
    },
  }
}
