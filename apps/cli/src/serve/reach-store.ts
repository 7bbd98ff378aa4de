import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { embeddedPostgresUrl, openStore, startEmbeddedPostgres } from '@remit/core/store'
import { pino } from 'pino'
import { readText } from '../environment.ts'
import type { Settings } from './settings.ts'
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

/** Finds the database whether or not Remit is running. Disposing of it stops what it had to start. */
export async function reachDatabase({ dataDir, databaseUrl }: Settings) {
  const url = databaseUrl ?? ((await runningAt(dataDir)) && (await embeddedPostgresUrl(dataDir)))
  const server = url ? { url, stop: async () => {} } : await startEmbeddedPostgres(dataDir)
  return { url: server.url, [Symbol.asyncDispose]: server.stop }
}

/** The same, with the store opened on it. */
export async function reachStore(settings: Settings) {
  const { redisUrl, leaseSeconds } = settings
  await using parts = new AsyncDisposableStack()
  const databaseUrl = parts.use(await reachDatabase(settings)).url
  const store = await openStore({
    databaseUrl,
    redisUrl,
    leaseSeconds,
    log: pino({ enabled: false }),
  })
  parts.defer(() => store.close())
  const held = parts.move()
  return { store, [Symbol.asyncDispose]: () => held.disposeAsync() }
}
