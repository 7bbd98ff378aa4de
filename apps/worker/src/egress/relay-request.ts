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

/** Reads from a trusted host, wherever that redirects. `fetch` keeps a login to its origin. */
export async function relayDownload(
  url: URL,
  headers: Record<string, string>,
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const gone = new AbortController()
  response.once('close', () => gone.abort())
  const { method } = incoming
  const body = method === 'POST' ? incoming : undefined
  const answer = await fetch(url, { method, headers, body, duplex: 'half', signal: gone.signal })
  if (!answer.ok || !answer.body) return void response.writeHead(answer.status).end()
  const type = answer.headers.get('content-type') ?? 'application/octet-stream'
  pipeline(answer.body, response.writeHead(200, { 'content-type': type }), () => {})
}

/** The framing header stays, so that Node frames the body again as it was framed before. */
export function endToEndHeaders(message: IncomingMessage) {
  return Object.fromEntries(
    Object.entries(message.headers).filter(([name]) => !HOP_BY_HOP.includes(name)),
  )
}
