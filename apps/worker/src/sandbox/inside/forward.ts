import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { pipeline } from 'node:stream'
import { EGRESS_SOCKET } from './paths.ts'

/** Serves a unix socket on the sandbox's own loopback, for clients that only speak TCP. */
export async function forward(socketPath: string): Promise<string> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const upstream = connect({ path: socketPath, allowHalfOpen: true })
    // A failure closes both ends, which is all that either needs to know.
    pipeline(client, upstream, client, () => {})
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  const address = server.address()
  if (typeof address !== 'object' || !address) throw new Error('The forwarder got no TCP port.')
  return `http://127.0.0.1:${address.port}`
}

/** Forwards the egress proxy, and returns the variables that lead commands to it. */
export async function forwardEgress(): Promise<Record<string, string>> {
  const proxy = await forward(EGRESS_SOCKET)
  const loopback = 'localhost,127.0.0.1,::1'
  return {
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    NO_PROXY: loopback,
    http_proxy: proxy,
    https_proxy: proxy,
    no_proxy: loopback,
    NODE_USE_ENV_PROXY: '1',
  }
}
