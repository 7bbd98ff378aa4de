import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { makeClient, type Api } from '@remit/api/client'
import { readText } from './files.ts'
import { readEnvironment } from './settings/environment.ts'

const LOOPBACK = /^https?:\/\/(?:localhost|127(?:\.\d+){3}|\[::1\])(?:[:/]|$)/i

let isNetworkSet = false

/** Calls the Remit named by REMIT_URL and REMIT_TOKEN, or else the one on this data directory. */
export const api: Api = async (route, ...input) => {
  const environment = readEnvironment()
  const { REMIT_DATA_DIR: dataDir, REMIT_URL: url, REMIT_TOKEN: token } = environment
  if (url && !token) throw new Error('REMIT_URL needs REMIT_TOKEN too.')
  if (url && !isNetworkSet) {
    const { useNetwork } = await import('./settings/network.ts')
    useNetwork(LOOPBACK.test(url) ? { ...environment, no_proxy: '*' } : environment)
    isNetworkSet = true
  }
  const saved = (name: string) => {
    if (existsSync(join(dataDir, name))) return readText(join(dataDir, name)).trim()
    throw new Error(
      `Remit is not running on ${dataDir}. Start it with \`remit start\` in another terminal, or set REMIT_URL and REMIT_TOKEN.`,
    )
  }
  return makeClient({ url: url ?? saved('url'), token: token ?? saved('token') })(route, ...input)
}
