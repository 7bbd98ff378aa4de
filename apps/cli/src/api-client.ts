import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { readEnvironment, readText } from './environment.ts'

export type Api = <Answer>(method: string, path: string, body?: object) => Promise<Answer>

export const apiAt =
  (url: string, token: string): Api =>
  async (method, path, body) => {
    const response = await fetch(`${url.replace(/\/+$/, '')}/api${path}`, {
      method,
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
    }).catch(() => {
      throw new Error(`Remit does not answer at ${url}. Is it running?`)
    })
    const text = await response.text()
    if (!response.headers.get('content-type')?.includes('json')) {
      throw new Error(`${url} is not Remit: it answered ${response.status}, and not with JSON.`)
    }
    const answer = JSON.parse(text)
    if (!response.ok) throw new Error(answer.message)
    return answer
  }

/** Calls the Remit named by REMIT_URL and REMIT_TOKEN, or else the one on this data directory. */
export const api: Api = (method, path, body) => {
  const { REMIT_DATA_DIR: dataDir, REMIT_URL: url, REMIT_TOKEN: token } = readEnvironment()
  if (url && !token) throw new Error('REMIT_URL needs REMIT_TOKEN too.')
  const saved = (name: string) => {
    if (existsSync(join(dataDir, name))) return readText(join(dataDir, name)).trim()
    throw new Error(
      `Remit is not running on ${dataDir}. Start it, or set REMIT_URL and REMIT_TOKEN.`,
    )
  }
  return apiAt(url ?? saved('url'), token ?? saved('token'))(method, path, body)
}
