import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import type { Socket } from 'node:net'
import type { Destination } from './allow-list.ts'

/** The proxy for a destination. Node has this for requests, but not for a bare connection. */
export function proxyFor(
  { hostname, port }: Destination,
  env: Record<string, string | undefined>,
): URL | undefined {
  const proxy = port === 80 ? env.http_proxy : env.https_proxy
  const isExempt = (entry: string) => {
    const suffix = entry.replace(/^\*?\./, '')
    const names = [hostname, hostname.replace(/^\[(.*)\]$/, '$1'), `${hostname}:${port}`]
    return entry === '*' || names.some((name) => name === suffix || name.endsWith(`.${suffix}`))
  }
  const exemptions = env.no_proxy?.toLowerCase().match(/[^\s,]+/g) ?? []
  return proxy && !exemptions.some(isExempt) ? new URL(proxy) : undefined
}

/** Always a tunnel, so that the proxy's own pages, which may quote its login, go no further. */
export async function tunnel(
  proxy: URL,
  { hostname, port }: Destination,
  { signal, timeoutMs }: { signal: AbortSignal; timeoutMs: number },
): Promise<Socket> {
  const authority = `${hostname}:${port}`
  const login = `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`
  const asking = (proxy.protocol === 'https:' ? https : http).request(proxy.origin, {
    agent: false,
    method: 'CONNECT',
    path: authority,
    servername: /[a-z]$/i.test(proxy.hostname) ? proxy.hostname : '',
    headers: {
      host: authority,
      ...(proxy.username && {
        'proxy-authorization': `Basic ${Buffer.from(login).toString('base64')}`,
      }),
    },
    signal,
    timeout: timeoutMs,
  })
  asking.on('timeout', () => asking.destroy(new Error('the proxy did not answer')))
  const [answer, socket, head] = await once(asking.end(), 'connect')
  socket.on('error', () => socket.destroy())
  if (answer.statusCode !== 200) {
    socket.destroy()
    throw new Error(`the company's proxy answered ${answer.statusCode}`)
  }
  signal.addEventListener('abort', () => socket.destroy())
  socket.allowHalfOpen = true
  socket.unshift(head)
  return socket.setTimeout(0)
}
