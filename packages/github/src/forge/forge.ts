// GitHub as a Forge: git access to a repository.
import {
  makeCache,
  parseGitUrl,
  type Forge,
  type HouseRules,
  type Remote,
  type Repository,
} from '@remit/core'
import { branchHead, type Api } from '../api/client.ts'
import { gitAuthorization } from '../api/credentials.ts'
import { unlessRefused } from '../api/errors.ts'
import * as objects from '../api/objects.ts'
import { FORGE } from '../policy.ts'
import { makePullRequests } from './pull-requests.ts'

const KEEP_LINKED_MS = 60_000

export function makeForge(api: Api, houseRules: HouseRules): Forge {
  const lookedUp = makeCache<Awaited<ReturnType<typeof lookUpRepository>>>(() => KEEP_LINKED_MS)

  async function committerIn(name: string): Promise<Repository['committer']> {
    const { login } = await api.identity()
    const identity = await houseRules.identityOf(name, login)
    if (!identity) throw new Error(`GitHub does not find Remit's own account, ${login}.`)
    return identity
  }

  async function remote(name: string): Promise<Remote> {
    const { id, clone_url } = await api.cachedRepository(name)
    return remoteAt(clone_url, await api.gitToken(name, id))
  }

  return {
    ...FORGE,

    async repository(name) {
      const { default_branch, clone_url, private: isPrivate } = await api.repository(name)
      return {
        defaultBranch: default_branch,
        committer: await committerIn(name),
        url: clone_url,
        isPrivate: isPrivate || undefined,
      }
    },

    remote,
    description: async (name) => (await api.cachedRepository(name)).description ?? null,

    async linkedRemote(from, url, served) {
      const own = await api.cachedRepository(from)
      const asked = linkedName(own, url)
      if (!asked) return null
      const servedAs = (name: string) =>
        served.find((each) => each.toLowerCase() === name.toLowerCase())
      // A URL may still have a repository's former name, which only GitHub can tell.
      const found = servedAs(asked)
        ? null
        : await lookedUp.get(`${from} ${asked}`, () => lookUpRepository(api, from, asked))
      const name = servedAs(found?.full_name ?? asked)
      if (name) {
        const isPrivate = (await api.cachedRepository(name)).private
        return { name, remote: await remote(name), isPrivate }
      }
      if (!found || found.private) return null
      return {
        name: found.full_name.toLowerCase(),
        remote: remoteAt(found.clone_url, null),
        isPrivate: false,
      }
    },

    branchHead: (name, branch) => branchHead(api, name, branch),
    houseRules,
    pullRequests: makePullRequests(api),
  }
}

/** Without a token git is anonymous. The empty header also overrides one in the machine's config. */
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

/** The two addresses that GitHub gives for a repository. Their hosts may differ. */
type Addresses = Pick<objects.RepositoryDetails, 'clone_url' | 'ssh_url'>

/** The `owner/name` that a git URL in repository `from` names on the same GitHub, or null. */
export function linkedName(from: Addresses, text: string): string | null {
  const own = new URL(from.clone_url)
  const url = parseGitUrl(text.trim(), own)
  if (!url) return null
  const hostname = url.hostname.toLowerCase().replace(/^(?:www|ssh)\.(?=github\.com$)/, '')
  const isOwnHost = [own, parseGitUrl(from.ssh_url, own)].some(
    (it) => it?.hostname === hostname && (!url.protocol.startsWith('http') || it.port === url.port),
  )
  const name = /^\/+([\w-]+\/[\w.-]+?)(?:\.git)?\/*$/.exec(url.pathname)?.[1]
  return isOwnHost && name && !/\/\.+$/.test(name) ? name : null
}

/** Asked as `from`, since an App has no installation on a stranger's repository. Null if hidden. */
async function lookUpRepository(api: Api, from: string, name: string) {
  const [holder, repository] = name.split('/')
  const asking = api.request(from, 'GET /repos/{holder}/{repository}', { holder, repository })
  const answer = await unlessRefused(asking, 403, 404, 451)
  return answer && objects.repositoryDetails.parse(answer.data)
}
