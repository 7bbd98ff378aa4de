import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { embeddedPostgresUrl, openStore, startEmbeddedPostgres } from '@remit/core/store'
import { pino } from 'pino'
import { readText } from '../environment.ts'
import type { Settings } from './settings.ts'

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
  return url && (await answersAt(url)) ? url : null
}

/** Opens the store whether or not Remit is running. Disposing of it stops what it had to start. */
export async function reachStore({ dataDir, databaseUrl: given, leaseSeconds }: Settings) {
  await using parts = new AsyncDisposableStack()
  const databaseUrl =
    given ??
    ((await runningAt(dataDir))
      ? await embeddedPostgresUrl(dataDir)
      : parts.adopt(await startEmbeddedPostgres(dataDir), (server) => server.stop()).url)
  const store = await openStore({ databaseUrl, leaseSeconds, log: pino({ enabled: false }) })
  parts.defer(() => store.close())
  const held = parts.move()
  return { store, [Symbol.asyncDispose]: () => held.disposeAsync() }
}
