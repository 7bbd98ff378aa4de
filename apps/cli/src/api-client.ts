import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { makeClient, type Api } from '@remit/api/client'
import { readEnvironment, readText } from './environment.ts'

/** Calls the Remit named by REMIT_URL and REMIT_TOKEN, or else the one on this data directory. */
export const api: Api = (route, ...input) => {
  const { REMIT_DATA_DIR: dataDir, REMIT_URL: url, REMIT_TOKEN: token } = readEnvironment()
  if (url && !token) throw new Error('REMIT_URL needs REMIT_TOKEN too.')
  const saved = (name: string) => {
    if (existsSync(join(dataDir, name))) return readText(join(dataDir, name)).trim()
    throw new Error(
      `Remit is not running on ${dataDir}. Start it, or set REMIT_URL and REMIT_TOKEN.`,
    )
  }
  return makeClient({ url: url ?? saved('url'), token: token ?? saved('token') })(route, ...input)
}
