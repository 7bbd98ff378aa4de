import { parseGitUrl } from '@remit/core'
import { z } from 'zod'
import { details, type Api } from '../api/make-api.ts'
import { unlessRefused } from '../api/refusal.ts'

/** The two addresses that GitHub gives for a repository. Their hosts may differ. */
export type Addresses = Pick<z.output<typeof details>, 'clone_url' | 'ssh_url'>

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
export async function lookUpRepository(api: Api, from: string, name: string) {
  const [holder, repository] = name.split('/')
  const asking = api.request(from, 'GET /repos/{holder}/{repository}', { holder, repository })
  const answer = await unlessRefused(asking, 403, 404, 451)
  return answer && details.extend({ private: z.boolean() }).parse(answer.data)
}
