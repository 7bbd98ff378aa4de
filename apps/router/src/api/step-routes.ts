import { findTicket, loadCheckpoint, stepsAfter, tables, type Reader } from '@remit/core/store'
import type { FastifyPluginAsync } from 'fastify'
import { z } from 'zod'

const ticketParams = z.object({ id: z.coerce.number().int().positive() })

export const stepsQuery = z.object({
  after: z.coerce.number().int().nonnegative().default(0).describe('The last id already seen.'),
  limit: z.coerce.number().int().min(1).max(5000).default(500),
})

export const stepView = z.object({
  id: z.int(),
  runId: z.int(),
  at: z.iso.datetime(),
  kind: z.enum(tables.STEP_KINDS),
  callId: z.string().nullable(),
  tool: z.string().nullable(),
  isError: z.boolean(),
  text: z.string(),
})

export const sessionLog = z.object({
  log: z.string().describe("DSH's JSON lines, as of the last checkpoint. Empty before the first."),
})

export type StepView = z.output<typeof stepView>
export type SessionLog = z.output<typeof sessionLog>

/** What a Ticket's agent did: in short as it happens, and in full. */
export const stepRoutes =
  (store: Reader): FastifyPluginAsync =>
  async (api) => {
    async function ticketId(params: unknown): Promise<number> {
      const { id } = ticketParams.parse(params)
      if (await findTicket(store, id)) return id
      throw Object.assign(new Error(`There is no Ticket ${id}.`), { statusCode: 404 })
    }

    api.get('/tickets/:id/steps', async ({ params, query }): Promise<StepView[]> => {
      const { after, limit } = stepsQuery.parse(query)
      const steps = await stepsAfter(store, await ticketId(params), after, limit)
      return steps.map((step) => stepView.parse({ ...step, at: step.at.toISOString() }))
    })

    api.get('/tickets/:id/log', async ({ params }): Promise<SessionLog> => {
      const checkpoint = await loadCheckpoint(store, await ticketId(params))
      return { log: new TextDecoder().decode(checkpoint?.log) }
    })
  }
