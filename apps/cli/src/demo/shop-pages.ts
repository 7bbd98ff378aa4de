import type { Issue, PullRequest, Repository } from '@remit/simulator'
import type { FastifyPluginAsync } from 'fastify'
import { z } from 'zod'
import { discussionPage, listPage, threadPage, STYLE } from './shop-html.ts'
import { MAINTAINER } from './shop.ts'

const POLICY =
  "default-src 'none'; style-src 'self'; frame-src 'self'; form-action 'self'; frame-ancestors 'self'"

const form = z.object({ comment: z.string().trim().default(''), merge: z.string().optional() })

type Numbered = { Params: { number: string } }

/** Web pages for the stand-in's repository, where a visitor reads, comments and merges as its maintainer. */
export const shopPages =
  (shop: () => Repository): FastifyPluginAsync =>
  async (server) => {
    function find(number: string): Issue | PullRequest {
      const found = [...shop().issues, ...shop().pullRequests].find(
        (each) => String(each.number) === number,
      )
      if (found) return found
      throw Object.assign(new Error(`There is no issue or pull request ${number}.`), {
        statusCode: 404,
      })
    }

    server.addContentTypeParser(
      'application/x-www-form-urlencoded',
      { parseAs: 'string' },
      (_request, body, done) =>
        done(null, Object.fromEntries(new URLSearchParams(body.toString()))),
    )
    // With --live a comment spends money, so no other site may post one.
    server.addHook('onRequest', async ({ method, headers }, reply) => {
      if (method === 'POST' && headers.origin !== server.listeningOrigin) {
        return reply.code(403).send(`Use the form at ${server.listeningOrigin}.`)
      }
      reply.type('text/html; charset=utf-8').header('content-security-policy', POLICY)
      return undefined
    })

    server.get('/style.css', (_request, reply) => reply.type('text/css').send(STYLE))
    for (const path of ['/', '/acme/shop']) server.get(path, () => listPage(shop()))
    for (const path of ['/acme/shop/issues/:number', '/acme/shop/pull/:number']) {
      server.get<Numbered>(path, ({ params }) => threadPage(find(params.number)))
      server.get<Numbered>(`${path}/discussion`, ({ params }) =>
        discussionPage(find(params.number)),
      )
      server.post<Numbered>(path, async ({ params, body }, reply) => {
        const thread = find(params.number)
        const { comment, merge } = form.parse(body)
        if (comment) await thread.comment(MAINTAINER, comment)
        if (merge && 'merge' in thread) await thread.merge(MAINTAINER)
        return reply.redirect(thread.url, 303)
      })
    }
  }
