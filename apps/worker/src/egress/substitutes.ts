import type { IncomingMessage, ServerResponse } from 'node:http'
import { applyLogin, withoutLogin, type Login } from './login.ts'
import { relayDownload } from './relay-request.ts'
import { relayToMirror } from './relay-to-mirror.ts'

/** How the worker answers reads under `prefix`, whose host a sandbox may not reach itself. */
export type Substitute = { prefix: string } & (
  | { kind: 'copy'; mirror: string }
  /** Each mirror of PyPI lays its files out in its own way, which only its index tells. */
  | { kind: 'python-files'; index: string }
  /** The host itself answers, and the worker follows its redirects. */
  | { kind: 'redirects' }
)

/** A wheel's name has no hyphen. A source archive's may, but not its version. */
const PYTHON_FILE = /^(?:(\w[\w.]*)-.+\.whl|([\w.-]+)-\d[^-]*\.(?:tar\.\w+|zip))$/

/** Answers a `GET` or `HEAD` under the substitute's prefix. */
export async function answerFor(
  substitute: Substitute,
  asked: URL,
  logins: readonly Login[],
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const rest = asked.href.slice(substitute.prefix.length)
  switch (substitute.kind) {
    case 'copy':
      return relayToMirror(new URL(substitute.mirror + rest), logins, incoming, response)
    case 'python-files': {
      const url = await findPythonFile(substitute.index, rest, logins)
      if (!url) return void response.writeHead(404).end()
      if ([substitute.index, substitute.prefix].some((it) => it.startsWith(`${url.origin}/`))) {
        return relayToMirror(url, logins, incoming, response)
      }
      // Whether another host may be reached is for the allow-list to say.
      return void response.writeHead(302, { location: url.href }).end()
    }
    case 'redirects':
      if (!/^\w[\w.-]*$/.test(rest)) return void response.writeHead(404).end()
      return relayDownload(asked, {}, incoming, response)
  }
}

/** Where the index has a file of this name, as a sandbox would be told. */
async function findPythonFile(index: string, path: string, logins: readonly Login[]) {
  const [, file = '', suffix = ''] = /([^/]*?)(\.metadata)?$/.exec(path) ?? []
  const project = PYTHON_FILE.exec(decodeURIComponent(file))?.slice(1).join('')
  if (!project) return undefined
  const page = new URL(`${project.toLowerCase().replaceAll(/[-_.]+/g, '-')}/`, index)
  const { url, login } = applyLogin(logins, 'GET', page)
  const authorization = login?.authorization
  const answer = await fetch(url, {
    headers: { accept: 'text/html', ...(authorization && { authorization }) },
  })
  if (!answer.ok && answer.status !== 404) throw new Error(`its mirror answered ${answer.status}`)
  const clean = (text: string) => (login ? withoutLogin(text, login) : text)
  const links = clean(await answer.text()).matchAll(/href=["']([^"'#]+)/g)
  const found = Array.from(links, ([, href = '']) =>
    URL.parse(href.replaceAll('&amp;', '&'), clean(answer.url)),
  ).find(
    (link) => link && decodeURIComponent(link.pathname).endsWith(`/${decodeURIComponent(file)}`),
  )
  return found ? new URL(found.origin + found.pathname + suffix + found.search) : undefined
}
