import { Readable } from 'node:stream'
import cookie from '@fastify/cookie'
import { ApiError, routes, type Route, type RouteName } from '@remit/api'
import { describeError, PolicyError } from '@remit/core'
import type { FastifyError, FastifyPluginAsync, FastifyRequest } from 'fastify'
import { z } from 'zod'
import { accessHandlers } from './access-handlers.ts'
import { authoriseInput, authoriseRoute } from './access.ts'
import { askHandlers } from './ask-handlers.ts'
import { authenticate } from './authenticate.ts'
import { decisionHandlers } from './decision-handlers.ts'
import type { ApiServices, Caller, Handlers } from './handlers.ts'
import { makeMetrics } from './metrics.ts'
import { pendingHandlers } from './pending-handlers.ts'
import { policyHandlers } from './policy-handlers.ts'
import { statusHandlers } from './status-handlers.ts'
import { ticketHandlers } from './ticket-handlers.ts'
import { uploadHandlers } from './upload-handlers.ts'

const handlers: Handlers<typeof routes> = {
  ...accessHandlers,
  ...askHandlers,
  ...decisionHandlers,
  ...pendingHandlers,
  ...policyHandlers,
  ...statusHandlers,
  ...ticketHandlers,
  ...uploadHandlers,
}

const isRouteName = (name: string): name is RouteName => Object.hasOwn(routes, name)

/** Serves `/metrics`, and under `/api` every route of the table. */
export const apiRoutes =
  (services: ApiServices): FastifyPluginAsync =>
  async (server) => {
    const { store, secrets, log } = services
    await server.register(cookie)
    server.addHook('onRequest', async (_request, reply) => {
      reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' })
    })
    server.setErrorHandler<FastifyError>((error, request, reply) => {
      const status = statusOf(error)
      const message = error instanceof z.ZodError ? z.prettifyError(error) : describeError(error)
      if (status === 500) {
        const ticket = Number(/^\/api\/tickets\/(\d+)/.exec(request.url)?.[1]) || undefined
        log.error({ route: request.routeOptions.url, ticket, error: message }, 'an API call failed')
      }
      return reply.code(status).send({ message: secrets.mask(message) })
    })

    const metrics = makeMetrics(services)
    server.get('/metrics', async (request, reply) => {
      authoriseRoute(await authenticate(services, request), {
        role: 'viewer',
        deploymentWide: true,
      })
      return reply.type(metrics.contentType).send(await metrics.metrics())
    })

    const callers = new WeakMap<FastifyRequest, Caller>()
    for (const name of Object.keys(routes).filter(isRouteName)) {
      const route: Route = routes[name]
      const handle = handlers[name]
      const [method = '', path = ''] = name.split(' ')
      server.route({
        method,
        url: `/api${path}`,
        exposeHeadRoute: false,
        bodyLimit: route.maxBodyBytes,
        // Before the body is read.
        async onRequest(request) {
          if (route.role === 'anyone') return
          const caller = await authenticate(services, request)
          authoriseRoute(caller, route)
          callers.set(request, caller)
        },
        async handler(request, reply) {
          const caller = callers.get(request)
          const input = {
            params: route.params?.parse(request.params),
            query: route.query?.parse(request.query),
            body: route.body?.parse(request.body),
          }
          if (caller) await authoriseInput(store, caller, path, input)
          const call = { ...services, request, reply, caller }
          const answer = await Reflect.apply(handle, undefined, [call, input])
          if (route.stream) {
            reply.type('text/event-stream').header('x-accel-buffering', 'no')
            return reply.send(Readable.from(asEvents(answer)))
          }
          // Parsing drops whatever the table does not promise.
          const json = JSON.stringify(promised(route, answer))
          return reply.type('application/json').send(route.reveals ? json : secrets.mask(json))
        },
      })
    }
  }

async function* asEvents(stream: AsyncIterable<unknown>) {
  for await (const data of stream)
    yield data === null ? ':\n\n' : `data: ${JSON.stringify(data)}\n\n`
}

function promised({ response }: Route, answer: unknown): unknown {
  const { success, data, error } = response.safeParse(answer)
  if (!success) throw new Error(`The answer does not fit its schema: ${z.prettifyError(error)}`)
  return data
}

function statusOf(error: Error & { statusCode?: number }): number {
  if (error instanceof z.ZodError) return 400
  if (error instanceof PolicyError) return 422
  return error instanceof ApiError ? error.status : (error.statusCode ?? 500)
}
