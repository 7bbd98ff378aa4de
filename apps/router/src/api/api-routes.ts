import { createHash, timingSafeEqual } from 'node:crypto'
import { describeError, gatherNotes, PolicyError } from '@remit/core'
import { applyPolicy, currentPolicy, policyHistory } from '@remit/core/store'
import type { FastifyError, FastifyPluginAsync } from 'fastify'
import { z } from 'zod'
import type { RouterServices } from '../services.ts'
import type { MakeAction } from './answer-action.ts'
import { decisionRoutes } from './decision-routes.ts'
import { judgeRoutes } from './judge-routes.ts'
import { listPending } from './list-pending.ts'
import { pauseRoutes } from './pause-routes.ts'
import { stepRoutes } from './step-routes.ts'
import { listTickets, showTicket } from './ticket-views.ts'
import { trialRoutes } from './trial-routes.ts'
import { listTriggers } from './list-triggers.ts'

const listQuery = z.object({ limit: z.coerce.number().int().min(1).max(10_000).default(50) })
const ticketParams = z.object({ id: z.coerce.number().int().positive() })
const policyBody = z.object({ yaml: z.string() })

const digest = (text: string) => createHash('sha256').update(text).digest()

export const apiRoutes =
  (services: RouterServices, ownerToken: string, makeAction: MakeAction): FastifyPluginAsync =>
  async (api) => {
    const { store, secrets, log } = services
    const expected = digest(`Bearer ${ownerToken}`)
    api.addHook('onRequest', async ({ headers }, reply) => {
      if (timingSafeEqual(digest(headers.authorization ?? ''), expected)) return undefined
      return reply.code(401).send({ message: 'The token is missing or wrong.' })
    })
    api.setReplySerializer((payload) => secrets.mask(JSON.stringify(payload)))
    api.setErrorHandler<FastifyError>((error, _request, reply) => {
      if (error instanceof z.ZodError)
        return reply.code(400).send({ message: z.prettifyError(error) })
      const status = error instanceof PolicyError ? 422 : (error.statusCode ?? 500)
      if (status >= 500) log.error({ error: describeError(error) }, 'an API call failed')
      return reply.code(status).send({ message: describeError(error) })
    })

    await api.register(decisionRoutes(services, makeAction))
    await api.register(judgeRoutes(services))
    await api.register(pauseRoutes(services))
    await api.register(stepRoutes(store))
    await api.register(trialRoutes(store, makeAction))

    api.get('/triggers', ({ query }) => listTriggers(store, listQuery.parse(query).limit))
    api.get('/pending', ({ query }) => listPending(store, listQuery.parse(query).limit))
    api.get('/notes', async () =>
      gatherNotes(services.sources, (await currentPolicy(store)).policy),
    )
    api.get('/tickets', ({ query }) => listTickets(store, listQuery.parse(query).limit))
    api.get('/tickets/:id', async ({ params }, reply) => {
      const { id } = ticketParams.parse(params)
      const ticket = await showTicket(store, id)
      return ticket ?? reply.code(404).send({ message: `There is no Ticket ${id}.` })
    })

    api.get('/policy', () => currentPolicy(store))
    api.get('/policy/history', ({ query }) => policyHistory(store, listQuery.parse(query).limit))
    api.put('/policy', ({ body }) =>
      store.transaction((tx) => applyPolicy(tx, policyBody.parse(body).yaml, 'owner')),
    )
  }
