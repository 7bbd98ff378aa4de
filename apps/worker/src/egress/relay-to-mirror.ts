import { once } from 'node:events'
import http, { type IncomingMessage, type ServerResponse } from 'node:http'
import https from 'node:https'
import { PassThrough } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { createGunzip } from 'node:zlib'
import { applyLogin, withoutLogin, type Login } from './login.ts'
import { endToEndHeaders } from './relay-request.ts'

const MAX_METADATA_BYTES = 256 * 1024 ** 2

/** No other header of the sandbox's goes with a login: it could change the method or the path. */
const ASKED = ['accept', 'user-agent', 'if-none-match', 'if-modified-since']

/** No other header comes back: it could hold a session. */
const ANSWERED = ['content-type', 'location', 'etag', 'last-modified', 'cache-control', 'date']
const FRAMING = ['content-length', 'content-encoding']

const pick = ({ headers }: IncomingMessage, names: string[]) =>
  Object.entries(headers).filter(([name]) => names.includes(name))

/** Sends a request to a host that has a login. Redirects go back to the client unfollowed. */
export async function relayToMirror(
  asked: URL,
  logins: readonly Login[],
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { method } = incoming
  const { url, login } = applyLogin(logins, method, asked)
  const headers = login
    ? {
        ...Object.fromEntries(pick(incoming, ASKED)),
        'accept-encoding': 'gzip',
        ...(login.authorization && { authorization: login.authorization }),
      }
    : { ...endToEndHeaders(incoming), host: url.host }
  // Through Node's global agents, which know the company's proxy.
  const outgoing = (url.protocol === 'https:' ? https : http).request(url, { method, headers })
  outgoing.on('error', () => outgoing.destroy())
  response.once('close', () => response.writableFinished || outgoing.destroy())
  if (login) outgoing.end()
  else incoming.pipe(outgoing)

  const answer: IncomingMessage = (await once(outgoing, 'response'))[0]
  const status = answer.statusCode ?? 502
  // The client may have asked under another name, against which a relative address would be wrong.
  const { location } = answer.headers
  if (location) answer.headers.location = URL.parse(location, url.href)?.href ?? location
  if (!login) return pipeline(answer, response.writeHead(status, endToEndHeaders(answer)))

  const clean = (names: string[]) =>
    Object.fromEntries(
      pick(answer, names).map(([name, value]) => [name, withoutLogin(String(value), login)]),
    )
  const isText = /^text\/|json|html|xml/.test(answer.headers['content-type'] ?? '')
  if (method === 'HEAD' || (status === 200 && !isText)) {
    return pipeline(answer, response.writeHead(status, clean([...ANSWERED, ...FRAMING])))
  }
  // An error page may quote the request in any encoding, and clients go by the status.
  const body = status === 200 ? withoutLogin(await readText(answer), login) : ''
  answer.resume()
  response.writeHead(status, clean(ANSWERED)).end(body, 'latin1')
}

/** As Latin-1, which keeps every byte as it is. */
function readText(answer: IncomingMessage): Promise<string> {
  const decoder = answer.headers['content-encoding'] === 'gzip' ? createGunzip() : new PassThrough()
  return pipeline(answer, decoder, async (chunks: AsyncIterable<Buffer>) => {
    let text = ''
    for await (const chunk of chunks) {
      text += chunk.toString('latin1')
      if (text.length > MAX_METADATA_BYTES) throw new Error('its answer is too large')
    }
    return text
  })
}
