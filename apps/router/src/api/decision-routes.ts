import { currentPolicy, findDecided, tables } from '@remit/core/store'
import { eq, or, sql } from 'drizzle-orm'
import type { FastifyPluginAsync } from 'fastify'
import { z } from 'zod'
import type { RouterServices } from '../services.ts'
import { answerAction, type MakeAction } from './answer-action.ts'
import {
  decisionsQuery,
  decisionView,
  listDecisions,
  listRules,
  viewDecision,
} from './decision-views.ts'

const { triggers } = tables

const actionParams = z.object({
  id: z.coerce.number('A Decision is named by its number.').int().positive(),
  command: z.enum(['start', 'right', 'wrong']),
})

const explainQuery = z.object({ trigger: z.string().trim().min(1) })

/** One for each version of a message. `decision` is null until it has passed the gate. */
export const explanation = z.object({ triggerId: z.string(), decision: decisionView.nullable() })

export type Explanation = z.output<typeof explanation>

export const decisionRoutes =
  ({ store }: RouterServices, makeAction: MakeAction): FastifyPluginAsync =>
  async (api) => {
    api.get('/decisions', ({ query }) => listDecisions(store, decisionsQuery.parse(query)))
    api.get('/rules', async () => listRules(store, (await currentPolicy(store)).policy))

    /** Answers with the action's own Decision. */
    api.post('/decisions/:id/:command', async ({ params }, reply) => {
      const { id, command } = actionParams.parse(params)
      const subject = await findDecided(store, id)
      if (!subject) return reply.code(404).send({ message: `There is no Decision ${id}.` })

      const { conversation } = subject.decision
      const action = makeAction({ kind: 'action', command, decision: id }, conversation)
      return answerAction(store, action, reply)
    })

    api.get('/explain', async ({ query }, reply) => {
      const { trigger } = explainQuery.parse(query)
      const found = await store.db
        .select({ seq: triggers.seq, id: triggers.id })
        .from(triggers)
        .where(identifiedBy(trigger))
        .orderBy(triggers.seq)
      if (found.length === 0) {
        return reply.code(404).send({
          message: `No Trigger has that id or URL, so the event never reached Remit, or is of a kind that it does not read. Check its Source's set-up, and \`remit pending\`.`,
        })
      }
      return Promise.all(
        found.map(async ({ seq, id }): Promise<Explanation> => {
          const decided = await findDecided(store, seq)
          return { triggerId: id, decision: decided ? viewDecision(decided) : null }
        }),
      )
    })
  }

function identifiedBy(reference: string) {
  if (/^\d{1,15}$/.test(reference)) return eq(triggers.seq, Number(reference))
  const url = URL.parse(reference)
  if (!url?.protocol.startsWith('http')) return eq(triggers.id, reference)
  // A link that was copied from a notification has a query that the message's own lacks.
  const bare = url.origin + url.pathname.replace(/\/$/, '') + url.hash
  const isAt = (link: string) => sql`lower(${triggers.place} ->> 'url') = lower(${link})`
  return or(isAt(reference), isAt(bare))
}
