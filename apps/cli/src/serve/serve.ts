import { existsSync } from 'node:fs'
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { makeSecrets } from '@remit/core/secrets'
import {
  applyPolicy,
  currentPolicy,
  holderOf,
  newSecret,
  openStore,
  startEmbeddedPostgres,
} from '@remit/core/store'
import { makeFeishu } from '@remit/feishu'
import { makeGitHub } from '@remit/github'
import { makeLocalForge, makeLocalSource } from '@remit/local'
import { startRouter } from '@remit/router'
import { probeSandbox, startWorker } from '@remit/worker'
import { makeLog } from './make-log.ts'
import type { Settings } from './settings.ts'

export interface ServeOptions {
  /** The text of a Policy to apply before anything is served. */
  policy?: string
  /** Where to log instead of stderr. */
  logFile?: string
  /** Fetches no events, for a Remit that lasts only as long as one request. */
  isDeaf?: boolean
}

export type Service = Awaited<ReturnType<typeof serve>>

/** Wires the store, the Sources, the router and a worker together. Disposing of it stops them. */
export async function serve(settings: Settings, { policy, logFile, isDeaf }: ServeOptions) {
  const { dataDir, host, port, leaseSeconds, model } = settings
  await mkdir(dataDir, { recursive: true, mode: 0o700 })
  await probeSandbox(settings.mounts)
  await using parts = new AsyncDisposableStack()
  const stop = (part: { stop(): Promise<void> }) => part.stop()

  const databaseUrl =
    settings.databaseUrl ?? parts.adopt(await startEmbeddedPostgres(dataDir), stop).url
  const ownerToken = await ensureOwnerToken(dataDir)
  const databasePassword = decodeURIComponent(URL.parse(databaseUrl)?.password ?? '')
  const secrets = makeSecrets([...settings.secrets, ownerToken, databasePassword])
  const log = makeLog(secrets, logFile)
  const store = await openStore({ databaseUrl, leaseSeconds, log })
  parts.defer(() => store.close())
  if (policy !== undefined) await store.transaction((tx) => applyPolicy(tx, policy, 'owner'))

  const github = makeGitHub(settings.github)
  const sources = [github.source]
  sources.push(makeLocalSource((sender) => holderOf(store, sources, sender)))
  if (settings.feishu) sources.push(await makeFeishu(settings.feishu))
  const forges = [github.forge, makeLocalForge(store, join(dataDir, 'uploads'))]
  const services = { store, sources, forges, model, secrets, log }
  const router = parts.adopt(
    await startRouter(services, {
      host,
      isDeaf,
      port,
      panelDir: join(import.meta.dirname, '../../../panel/dist'),
      ownerToken,
      publicUrl: settings.publicUrl,
    }),
    stop,
  )
  parts.adopt(await startWorker(services, settings), stop)

  const urlFile = join(dataDir, 'url')
  await writeFile(urlFile, router.url)
  parts.defer(() => rm(urlFile, { force: true }))

  const startedFile = join(dataDir, 'started')
  const isFirstStart = !existsSync(startedFile)
  if (!isDeaf) await writeFile(startedFile, '')

  const current = await currentPolicy(store)
  const running = parts.move()
  return {
    url: router.url,
    ownerToken,
    isFirstStart,
    policy: current.policy,
    github,
    sources,
    [Symbol.asyncDispose]: () => running.disposeAsync(),
  }
}

async function ensureOwnerToken(dataDir: string): Promise<string> {
  const file = join(dataDir, 'token')
  const existing = existsSync(file) ? (await readFile(file, 'utf8')).trim() : ''
  if (existing) return existing
  const token = newSecret()
  await writeFile(file, token, { mode: 0o600 })
  return token
}
