// Which hosts a sandbox may reach, and the only way to connect to one for it.
import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { connect, type Socket } from 'node:net'
import ipaddr from 'ipaddr.js'
import { loginIn } from './registries/logins.ts'

const WEB_PORTS = [80, 443]
const CONNECT_TIMEOUT_MS = 30_000

/** Outside this block, IPv6 is unassigned or wraps an IPv4 address. */
const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR('2000::/3')

export interface Destination {
  /** As `URL` spells it: lower case, punycode, an IPv6 address in brackets. */
  hostname: string
  port: number
}

/** A `named` host may resolve to any address, and a `wildcard` one only to public addresses. */
type Access = 'named' | 'wildcard' | 'none'

type AllowList = (destination: Destination) => Access

interface Entry {
  hostname: string
  ports: number[]
  wildcard: boolean
}

/**
 * `origins` are URLs. Each of `hosts` is `host` or `*.domain`, with an optional `:port`; without
 * one it stands for ports 80 and 443. Throws on a host that is neither.
 */
export function makeAllowList(origins: readonly string[], hosts: readonly string[]): AllowList {
  const entries = [...origins.map(parseOrigin), ...hosts.map(parseHost)]
  return ({ hostname, port }) => {
    const onPort = entries.filter((it) => it.ports.includes(port))
    if (onPort.some((it) => !it.wildcard && it.hostname === hostname)) return 'named'
    if (onPort.some((it) => it.wildcard && hostname.endsWith(`.${it.hostname}`))) return 'wildcard'
    return 'none'
  }
}

/** The entry for `hosts` that would allow this destination. */
export function nameDestination({ hostname, port }: Destination): string {
  return WEB_PORTS.includes(port) ? hostname : `${hostname}:${port}`
}

export function destinationOf(url: URL): Destination {
  const defaultPort = url.protocol === 'https:' ? 443 : 80
  return { hostname: url.hostname.replace(/\.$/, ''), port: Number(url.port || defaultPort) }
}

/** Parses `host` or `host:port`, and nothing more than that. */
export function parseAuthority(text: string): { hostname: string; port?: number } | undefined {
  const match = /^(?:[\p{L}\p{N}._-]+|\[[\da-f:.]+\])(?::(?<port>[1-9]\d*))?$/iu.exec(text)
  const url = match && URL.parse(`http://${text}`)
  if (!url) return undefined
  const destination = destinationOf(url)
  return match.groups?.port ? destination : { hostname: destination.hostname }
}

function parseOrigin(origin: string): Entry {
  const { hostname, port } = destinationOf(new URL(origin))
  return { hostname, ports: [port], wildcard: false }
}

function parseHost(text: string): Entry {
  const wildcard = text.startsWith('*.')
  // A dummy label keeps `*.1` from being read as an IPv4 address.
  const authority = parseAuthority(wildcard ? `x${text.slice(1)}` : text)
  const hostname = authority?.hostname.slice(wildcard ? 'x.'.length : 0)
  if (!authority || !hostname) {
    throw new Error(
      `${JSON.stringify(text)} in the repository's hosts is not a host. ` +
        'Write example.com, *.example.com or example.com:8443.',
    )
  }
  return { hostname, ports: authority.port ? [authority.port] : WEB_PORTS, wildcard }
}

/** Whether an address is on the open internet, and in no reserved range. */
export function isPublicAddress(address: string): boolean {
  if (!ipaddr.isValid(address)) return false
  const parsed = ipaddr.parse(address)
  if (parsed.range() !== 'unicast') return false
  return parsed instanceof ipaddr.IPv4 || parsed.match(GLOBAL_IPV6)
}

/** Whether a name that matched only a wildcard may be reached at the addresses it resolved to. */
export function areAllPublic(addresses: readonly { address: string }[]): boolean {
  return addresses.length > 0 && addresses.every(({ address }) => isPublicAddress(address))
}

/** The piece of Policy that lets a repository's sandboxes reach these hosts. */
export const policyToAllow = (repository: string, hosts: string[]) =>
  `repositories:\n  ${repository}:\n    hosts: [${hosts.map((host) => JSON.stringify(host)).join(', ')}]`

/**
 * Connects to a destination if it is allowed, and rejects if it is allowed but unreachable. A name
 * that is not allowed is never resolved, because a DNS query could carry data out.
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
    return tunnel(proxy, destination, signal)
  }

  const addresses = await lookup(host, { all: true })
  if (access === 'wildcard' && !areAllPublic(addresses)) return 'blocked'

  signal.throwIfAborted()
  const socket = connect({
    host,
    port: destination.port,
    // Only the addresses just checked: a second lookup could be given a different answer.
    lookup: (_host, _options, callback) => process.nextTick(callback, null, addresses),
    autoSelectFamily: true,
    allowHalfOpen: true,
    signal,
  })
  socket.on('error', () => socket.destroy())
  socket.setTimeout(CONNECT_TIMEOUT_MS, () => socket.destroy(new Error('connection timed out')))
  await once(socket, 'connect')
  return socket.setTimeout(0)
}

/** The proxy for a destination. Node has this for requests, but not for a bare connection. */
export function proxyFor({ hostname, port }: Destination, env: NodeJS.ProcessEnv): URL | undefined {
  const proxy = port === 80 ? env.http_proxy : env.https_proxy
  const isExempt = (entry: string) => {
    const suffix = entry.replace(/^\*?\./, '')
    const names = [hostname, hostname.replace(/^\[(.*)\]$/, '$1'), `${hostname}:${port}`]
    return entry === '*' || names.some((name) => name === suffix || name.endsWith(`.${suffix}`))
  }
  const exemptions = env.no_proxy?.toLowerCase().match(/[^\s,]+/g) ?? []
  return proxy && !exemptions.some(isExempt) ? new URL(proxy) : undefined
}

/** Always uses CONNECT, since the proxy's error pages may quote its login to the sandbox. */
async function tunnel(
  proxy: URL,
  { hostname, port }: Destination,
  signal: AbortSignal,
): Promise<Socket> {
  const authority = `${hostname}:${port}`
  const request = (proxy.protocol === 'https:' ? https : http).request(proxy.origin, {
    agent: false,
    method: 'CONNECT',
    path: authority,
    servername: /[a-z]$/i.test(proxy.hostname) ? proxy.hostname : '',
    headers: { host: authority, ...(proxy.username && { 'proxy-authorization': loginIn(proxy) }) },
    signal,
    timeout: CONNECT_TIMEOUT_MS,
  })
  request.on('timeout', () => request.destroy(new Error('the proxy did not answer')))
  const [response, socket, head] = await once(request.end(), 'connect')
  socket.on('error', () => socket.destroy())
  if (response.statusCode !== 200) {
    socket.destroy()
    throw new Error(`the company's proxy answered ${response.statusCode}`)
  }
  signal.addEventListener('abort', () => socket.destroy())
  socket.allowHalfOpen = true
  socket.unshift(head)
  return socket.setTimeout(0)
}
