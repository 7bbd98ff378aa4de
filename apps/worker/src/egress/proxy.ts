// The HTTP proxy that is a sandbox's only way to the network.
import { once } from 'node:events'
import { writeFile } from 'node:fs/promises'
import { createServer, STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http'
import { Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { TLSSocket } from 'node:tls'
import { CONFIG_DIR } from '../sandbox/inside/paths.ts'
import {
  destinationOf,
  dial,
  makeAllowList,
  nameDestination,
  parseAuthority,
  type Destination,
} from './allow-list.ts'
import type { OpenRegistries } from './registries/discover.ts'
import {
  abortOnClose,
  classifyRead,
  gitSettings,
  originsOfDependency,
  relayRead,
  relayRequest,
  relaySubstitute,
  relayToRegistry,
  type GitDependency,
} from './relay.ts'

/** One sandbox must not use up the worker's file descriptors. */
const MAX_CONNECTIONS = 256

/**
 * Node 24 closes a tunnel that gets data before its request is attached. Without this delay, the
 * TLS handshake is answered so fast that some requests of npm, pnpm and Yarn fail.
 */
const HANDSHAKE_DELAY_MS = 25

const GIT_SETTINGS = `${CONFIG_DIR}/gitconfig`
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]']

const ESTABLISHED = 'HTTP/1.1 200 Connection Established\r\n\r\n'
const MALFORMED = { status: 400, text: 'Send CONNECT host:port, or an absolute http:// URL.\n' }
const READ_ONLY = { status: 405, text: 'Remit relays only reads of this host.\n' }

interface EgressOptions {
  /** At most 107 bytes long, and not there yet. A file is written beside it. */
  socketPath: string
  registries: OpenRegistries
  /** Named by the operator: `host` or `*.domain`, on ports 80 and 443 unless `:port` follows. */
  hosts: readonly string[]
  /** Called for each refusal, with the host as `hosts` would name it. Must not throw. */
  onBlocked: (host: string) => void
}

export interface Egress {
  /** What a sandbox needs to use it: variables, and host paths by their path inside. */
  env: Record<string, string>
  files: Record<string, string>
  /** Whether all of an origin may be reached. */
  allows: (origin: string) => boolean
  /** Sets which git repositories may be read, also by sandboxes that are running already. */
  relayGit: (dependencies: GitDependency[]) => Promise<void>
  /** Also closes the connections in progress. */
  close: () => Promise<void>
}

interface Refusal {
  status: number
  text: string
}

export async function startEgress(options: EgressOptions): Promise<Egress> {
  const { origins, logins, substitutes } = options.registries
  const allowList = makeAllowList(origins, options.hosts)
  let dependencies: GitDependency[] = []
  const isAllowed = (url: URL) => allowList(destinationOf(url)) !== 'none'
  const isAmong = (url: URL, all: readonly { prefix: string }[]) =>
    all.some(({ prefix }) => prefix.startsWith(`${url.origin}/`))
  /** Whether the worker must see the requests to an origin: to add a login, or to answer for it. */
  const isIntercepted = (url: URL) =>
    isAmong(url, isAllowed(url) ? logins : substitutes) ||
    dependencies.flatMap(originsOfDependency).includes(url.origin)
  /** The origin of each intercepted tunnel. */
  const opened = new WeakMap<Duplex, string>()

  function block(to: Destination): Refusal {
    const host = nameDestination(to)
    options.onBlocked(host)
    return {
      status: 403,
      text: `Remit blocked ${host}. An operator can add it to the repository's hosts setting.\n`,
    }
  }

  /** The connection lasts no longer than `client`. */
  async function reach(to: Destination, client: Duplex | ServerResponse) {
    const result = await dial(to, allowList, abortOnClose(client)).catch((error: unknown) =>
      unreachable(nameDestination(to), error),
    )
    return result === 'blocked' ? block(to) : result
  }

  async function serveIntercepted(url: URL, response: ServerResponse) {
    const { method } = response.req
    for (const dependency of dependencies) {
      const read = classifyRead(dependency, method, url)
      if (read) return relayRead(dependency, read, response)
    }
    if (isAllowed(url)) return relayToRegistry(url, logins, response)
    const isRead = method === 'GET' || method === 'HEAD'
    const substitute = substitutes.find(({ prefix }) => isRead && url.href.startsWith(prefix))
    if (substitute) return relaySubstitute(substitute, url, logins, response)
    refuseRequest(response, isRead ? block(destinationOf(url)) : READ_ONLY)
  }

  async function serveRequest(request: IncomingMessage, response: ServerResponse) {
    const { url: target = '' } = request
    const origin = opened.get(request.socket) ?? ''
    const url = URL.parse(origin + target)
    if (!url || !target.startsWith(origin ? '/' : 'http://'))
      return refuseRequest(response, MALFORMED)
    if (isIntercepted(url)) {
      return serveIntercepted(url, response).catch((error: unknown) => {
        if (response.headersSent) throw error
        refuseRequest(response, unreachable(url.host, error))
      })
    }
    const upstream = await reach(destinationOf(url), response)
    if (!(upstream instanceof Socket)) return refuseRequest(response, upstream)
    relayRequest(url, upstream, response)
  }

  async function serveTunnel(request: IncomingMessage, client: Duplex, head: Buffer) {
    client.on('error', () => client.destroy())
    const { hostname, port } = parseAuthority(request.url ?? '') ?? {}
    if (!hostname || !port) return refuseTunnel(client, MALFORMED)
    const mirror = ['https', 'http']
      .map((scheme) => new URL(`${scheme}://${hostname}:${port}`))
      .find(isIntercepted)
    if (mirror) return interceptTunnel(mirror, client, head)
    const upstream = await reach({ hostname, port }, client)
    if (!(upstream instanceof Socket)) return refuseTunnel(client, upstream)
    client.write(ESTABLISHED)
    upstream.write(head)
    upstream.on('error', () => client.destroy())
    client.pipe(upstream).pipe(client)
  }

  async function interceptTunnel(to: URL, client: Duplex, head: Buffer) {
    client.write(ESTABLISHED)
    client.unshift(head)
    let inner = client
    if (to.protocol === 'https:') {
      const [secureContext] = await Promise.all([
        options.registries.tlsFor(to.hostname),
        once(client, 'readable').then(() => sleep(HANDSHAKE_DELAY_MS)),
      ])
      if (client.destroyed) return
      inner = new TLSSocket(client, { isServer: true, secureContext })
    }
    opened.set(inner, to.origin)
    server.emit('connection', inner)
  }

  const clients = new Set<Socket>()
  const server = createServer()
    .on('request', (request, response) => {
      serveRequest(request, response).catch(() => response.destroy())
    })
    .on('connect', (request, client, head) => {
      serveTunnel(request, client, head).catch(() => client.destroy())
    })
    .on('connection', (client) => {
      clients.add(client)
      client.once('close', () => clients.delete(client))
    })
  server.maxConnections = MAX_CONNECTIONS
  const gitFile = `${options.socketPath}.gitconfig`
  await writeFile(gitFile, gitSettings([]))
  await once(server.listen(options.socketPath), 'listening')

  const loopback = [
    ...origins.map((origin) => destinationOf(new URL(origin))),
    ...options.hosts.map(parseAuthority),
  ].flatMap((to) => (to?.port && LOOPBACK.includes(to.hostname) ? `${to.hostname}:${to.port}` : []))
  return {
    env: {
      ...options.registries.env,
      REMIT_LOOPBACK_HOSTS: loopback.join(' '),
      GIT_CONFIG_SYSTEM: GIT_SETTINGS,
      // Their built-in git does not read that file.
      CARGO_NET_GIT_FETCH_WITH_CLI: 'true',
      POETRY_SYSTEM_GIT_CLIENT: 'true',
    },
    files: { ...options.registries.files, [GIT_SETTINGS]: gitFile },
    allows: (origin) => isAllowed(new URL(origin)),
    async relayGit(allowed) {
      if (allowed.length === 0 && dependencies.length === 0) return
      dependencies = allowed
      // In place, since a sandbox has the file itself mounted.
      await writeFile(gitFile, gitSettings(allowed))
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve))
      for (const client of clients) client.destroy()
      await closed
    },
  }
}

const unreachable = (host: string, error: unknown): Refusal => ({
  status: 502,
  text: `Remit could not reach ${host}: ${String(error)}\n`,
})

function refuseRequest(response: ServerResponse, { status, text }: Refusal): void {
  response.writeHead(status, { 'content-type': 'text/plain' }).end(text)
}

function refuseTunnel(client: Duplex, { status, text }: Refusal): void {
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    'Content-Type: text/plain',
    `Content-Length: ${Buffer.byteLength(text)}`,
    'Connection: close',
  ]
  client.resume().end(`${head.join('\r\n')}\r\n\r\n${text}`)
}
