import { existsSync } from 'node:fs'
import { join } from 'node:path'
import fastifyStatic from '@fastify/static'
import type { FastifyPluginAsync } from 'fastify'

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ')

/** Serves the panel as built in `directory`. Its files hold no data, so they need no token. */
export const servePanel =
  (directory: string): FastifyPluginAsync =>
  async (server) => {
    server.addHook('onRequest', async (_request, reply) => {
      reply.headers({
        'content-security-policy': CONTENT_SECURITY_POLICY,
        'referrer-policy': 'no-referrer',
        'x-content-type-options': 'nosniff',
      })
    })

    // An asset is named for its content, so it never changes.
    await server.register(fastifyStatic, {
      root: join(directory, 'assets'),
      prefix: '/assets/',
      index: false,
      preCompressed: true,
      immutable: true,
      maxAge: '1y',
      suppressWarning: true,
    })

    // The panel has its own routes, so any page that a browser opens is the same file.
    server.setNotFoundHandler(({ method, url, headers }, reply) => {
      const isPage = url === '/' || headers.accept?.includes('text/html')
      if (!isPage || !['GET', 'HEAD'].includes(method) || url.startsWith('/assets/')) {
        return reply.code(404).send({ message: 'There is nothing at this address.' })
      }
      if (!existsSync(join(directory, 'index.html'))) {
        return reply.code(503).send('The panel is not built. Run scripts/build-panel.')
      }
      return reply
        .header('cache-control', 'no-cache')
        .sendFile('index.html', directory, { cacheControl: false })
    })
  }
