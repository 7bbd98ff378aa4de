import { request, type IncomingMessage, type ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import { pipeline } from 'node:stream'

const HOP_BY_HOP = [
  'connection',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'upgrade',
]

/** Sends one plain HTTP request over `upstream`. Redirects go back to the client unfollowed. */
export function relayRequest(
  url: URL,
  upstream: Socket,
  incoming: IncomingMessage,
  response: ServerResponse,
): void {
  const outgoing = request({
    createConnection: () => upstream,
    method: incoming.method,
    path: url.pathname + url.search,
    // The client's own Host could select another site on the same server.
    headers: { ...endToEndHeaders(incoming), host: url.host },
  })
  outgoing.on('error', () => response.destroy())
  outgoing.on('response', (answer) => {
    const status = answer.statusCode ?? 0
    // Node parses statuses that it would throw on writing.
    if (status < 200) response.destroy()
    else pipeline(answer, response.writeHead(status, endToEndHeaders(answer)), () => {})
  })
  incoming.pipe(outgoing)
}

/** The framing header stays, so that Node frames the body again as it was framed before. */
export function endToEndHeaders(message: IncomingMessage) {
  return Object.fromEntries(
    Object.entries(message.headers).filter(([name]) => !HOP_BY_HOP.includes(name)),
  )
}
