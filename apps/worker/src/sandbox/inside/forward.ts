import { once } from 'node:events'
import { mkdirSync, symlinkSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { dirname, join } from 'node:path'
import { pipeline } from 'node:stream'
import { EGRESS_SOCKET, GRADLE_INIT, HOME, MAVEN_RC } from './paths.ts'

// An `import` would read all its exports, and so load Node's `fetch`, which doubles the start.
const { request } = process.getBuiltinModule('node:http')

/** Fixed, so that files can name it. It is above the ports that Linux assigns. */
export const PROXY_PORT = 61_873

/** No variable can point Maven and Gradle to these files, so they are linked into the home. */
const LINKS_IN_HOME = { '.mavenrc': MAVEN_RC, '.gradle/init.d/remit.gradle': GRADLE_INIT }

/** Serves a unix socket on the sandbox's own loopback, for clients that only speak TCP. */
async function forward(socketPath: string, port: number): Promise<string> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const upstream = connect({ path: socketPath, allowHalfOpen: true })
    // A failure closes both ends.
    pipeline(client, upstream, client, () => {})
  })
  await once(server.listen(port, '127.0.0.1').unref(), 'listening')
  const address = server.address()
  if (typeof address !== 'object' || !address) throw new Error('The forwarder got no TCP port.')
  return `http://127.0.0.1:${address.port}`
}

/** Forwards the egress proxy, and returns the variables that lead commands to it. */
export async function forwardEgress(env: NodeJS.ProcessEnv): Promise<Record<string, string>> {
  const proxy = await forward(EGRESS_SOCKET, PROXY_PORT)
  linkIntoHome()
  await Promise.all(env.REMIT_LOOPBACK_HOSTS?.match(/\S+/g)?.map(forwardLoopback) ?? [])
  const loopback = 'localhost,127.0.0.1,::1'
  return {
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    NO_PROXY: loopback,
    http_proxy: proxy,
    https_proxy: proxy,
    no_proxy: loopback,
    NODE_USE_ENV_PROXY: '1',
    YARN_HTTP_PROXY: proxy,
    YARN_HTTPS_PROXY: proxy,
  }
}

function linkIntoHome(): void {
  for (const [name, target] of Object.entries(LINKS_IN_HOME)) {
    const path = join(HOME, name)
    try {
      mkdirSync(dirname(path), { recursive: true })
      symlinkSync(target, path)
    } catch {
      // It is there from an earlier command, or the agent has put something else in its place.
    }
  }
}

/** Clients use no proxy for loopback, so an allowed loopback port is tunnelled from here. */
async function forwardLoopback(authority: string): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    client.on('error', () => client.destroy())
    request({ socketPath: EGRESS_SOCKET, method: 'CONNECT', path: authority })
      .on('error', () => client.destroy())
      .on('connect', ({ statusCode }, upstream) => {
        pipeline(client, upstream, client, () => {})
        if (statusCode !== 200) client.destroy()
      })
      .end()
  })
  const port = Number(authority.split(':').at(-1))
  server.listen(port, authority.startsWith('[') ? '::1' : '127.0.0.1').unref()
  // A port that cannot be bound, such as one below 1024, must not stop commands that never use it.
  await once(server, 'listening').catch(() => {})
}
