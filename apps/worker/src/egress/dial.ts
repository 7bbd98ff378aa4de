import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { connect, type Socket } from 'node:net'
import type { AllowList, Destination } from './allow-list.ts'
import { proxyFor, tunnel } from './company-proxy.ts'
import { areAllPublic } from './public-address.ts'

const CONNECT_TIMEOUT_MS = 30_000

/**
 * Connects to a destination if it is allowed, and rejects if it is allowed but unreachable.
 * A name off the list is never looked up, since a lookup would itself carry data out.
 */
export async function dial(
  destination: Destination,
  allowList: AllowList,
  signal: AbortSignal,
): Promise<Socket | 'blocked'> {
  const access = allowList(destination)
  if (access === 'none') return 'blocked'

  const host = destination.hostname.replace(/^\[(.*)\]$/, '$1')
  const proxy = proxyFor(destination, process.env)
  if (proxy) {
    // Behind a proxy, outside names often resolve only there.
    const known = access === 'wildcard' ? await lookup(host, { all: true }).catch(() => null) : null
    if (known && !areAllPublic(known)) return 'blocked'
    return tunnel(proxy, destination, { signal, timeoutMs: CONNECT_TIMEOUT_MS })
  }

  const addresses = await lookup(host, { all: true })
  if (access === 'wildcard' && !areAllPublic(addresses)) return 'blocked'

  signal.throwIfAborted()
  const socket = connect({
    host,
    port: destination.port,
    // Only the addresses just checked: a second lookup could be given a different answer.
    lookup: (_host, _options, answer) => process.nextTick(answer, null, addresses),
    autoSelectFamily: true,
    allowHalfOpen: true,
    signal,
  })
  socket.on('error', () => socket.destroy())
  socket.setTimeout(CONNECT_TIMEOUT_MS, () => socket.destroy(new Error('connection timed out')))
  await once(socket, 'connect')
  return socket.setTimeout(0)
}
