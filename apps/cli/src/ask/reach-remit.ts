import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { ApiError } from '@remit/api'
import pRetry from 'p-retry'
import { readEnvironment } from '../environment.ts'
import { runningAt } from '../serve/running-at.ts'
import { parseSettings } from '../serve/settings.ts'
import { useNetwork } from '../serve/use-network.ts'

/**
 * Sees to it that `api` has a Remit to call: the one that is running, or else one of this process's
 * own, which hears no GitHub or Feishu event. Disposing of it stops only the latter.
 */
export async function reachRemit(say: (text: string) => void) {
  const environment = readEnvironment()
  const own = new AsyncDisposableStack()

  async function start(): Promise<void> {
    if (environment.REMIT_URL || (await runningAt(environment.REMIT_DATA_DIR))) return
    const settings = { ...parseSettings(useNetwork(environment)), host: '127.0.0.1', port: 0 }
    if (!settings.model.apiKey) {
      throw new Error('Remit needs a model key. Set DEEPSEEK_API_KEY, or run `remit init`.')
    }
    const { serve } = await import('../serve/serve.ts')
    await mkdir(settings.dataDir, { recursive: true, mode: 0o700 })
    own.use(await serve(settings, { logFile: join(settings.dataDir, 'ask.log'), isDeaf: true }))
    say('Remit was not running, so it is started for this request.')
  }
  // Another `remit ask` may be starting or stopping its own at this moment.
  const ensure = () =>
    pRetry(start, {
      retries: 30,
      factor: 1,
      shouldRetry: ({ error }) => error.message.includes('in use by another Remit'),
    })

  await ensure()
  return {
    /** Makes calls that are safe to repeat, and outlasts a restart of the Remit that they go to. */
    patiently: <T>(call: () => Promise<T>) =>
      pRetry(call, {
        retries: 6,
        minTimeout: 500,
        async shouldRetry({ error }) {
          if (error instanceof ApiError && error.status > 0 && error.status < 500) return false
          await ensure()
          return true
        },
      }),
    [Symbol.asyncDispose]: () => own.disposeAsync(),
  }
}

export type Remit = Awaited<ReturnType<typeof reachRemit>>
