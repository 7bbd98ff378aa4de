import { randomUUID } from 'node:crypto'
import type { Finding } from '@remit/core'
import Fastify from 'fastify'
import { answersAt, runningAt } from '../serve/running-at.ts'
import { parseSettings, type Settings } from '../serve/settings.ts'
import type { Variables } from './save-variables.ts'
import { accept, untilRight, type SetUp } from './set-up.ts'

const ANSWER_WITHIN_MS = 3000

/** An address with a port of its own is Remit's. Any other is a proxy's, which Remit stays behind. */
export function variablesFor(address: string): Variables {
  const url = URL.parse(address)
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
    throw new Error('Give an address such as https://remit.example.com or http://build-box:7420.')
  }
  if (url.protocol === 'https:' || !url.port) return { REMIT_PUBLIC_URL: url.origin }
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)
  const own = url.hostname.replace('localhost', '127.0.0.1').replaceAll(/[[\]]/g, '')
  return {
    REMIT_PUBLIC_URL: url.origin,
    REMIT_HOST: isLoopback ? own : '0.0.0.0',
    REMIT_PORT: url.port,
  }
}

export const askAddress = (setUp: SetUp) =>
  untilRight(setUp, async (isFirst) => {
    const { dialog, options, environment } = setUp
    const { publicUrl, port } = parseSettings(environment)
    const given = isFirst ? options.url : undefined
    if (!given && !dialog.attended) return
    const address =
      given ??
      (await dialog.text(
        'At what address will teammates open Remit?',
        publicUrl ?? `http://127.0.0.1:${port}`,
      ))
    // Someone who keeps the address may have set host and port by hand.
    const variables = address === publicUrl ? { REMIT_PUBLIC_URL: address } : variablesFor(address)
    await accept(setUp, variables, async (settings) => [await checkAddress(settings)])
  })

/** Only a warning when it leads elsewhere: its name or proxy may be yet to come. */
async function checkAddress({ dataDir, host, port, publicUrl = '' }: Settings): Promise<Finding> {
  const check = 'address'
  const arrives = (await runningAt(dataDir))
    ? await answersAt(publicUrl)
    : await leadsHere(publicUrl, host, port)
  if (arrives) {
    return { check, status: 'ok', detail: `${publicUrl} reaches Remit at ${host}:${port}.` }
  }
  const fix = `Point its name or proxy at Remit, which will listen on ${host}:${port}.`
  return { check, status: 'warning', detail: `${publicUrl} does not lead here yet.`, fix }
}

async function leadsHere(publicUrl: string, host: string, port: number): Promise<boolean> {
  const word = randomUUID()
  await using server = Fastify({ forceCloseConnections: true })
  server.get('/healthz', () => word)
  await server.listen({ host, port }).catch((cause: unknown) => {
    throw new Error(`Remit cannot listen on ${host}:${port}. Choose another port.`, { cause })
  })
  return await fetch(`${publicUrl}/healthz`, { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) })
    .then(async (response) => (await response.text()) === word)
    .catch(() => false)
}
