import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { readText } from '../environment.ts'
import { reachDirectly } from './use-network.ts'

const ANSWER_WITHIN_MS = 5000

export const answersAt = (url: string): Promise<boolean> =>
  fetch(`${url}/healthz`, { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) }).then(
    (response) => response.ok,
    () => false,
  )

/** Where the Remit of this data directory answers, if it does. One that was killed leaves its file. */
export async function runningAt(dataDir: string): Promise<string | null> {
  const file = join(dataDir, 'url')
  const url = existsSync(file) && readText(file).trim()
  if (!url) return null
  reachDirectly(url)
  return (await answersAt(url)) ? url : null
}
