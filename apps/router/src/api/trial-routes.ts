import type { Store } from '@remit/core/store'
import type { FastifyPluginAsync } from 'fastify'
import { z } from 'zod'
import { answerAction, type MakeAction } from './answer-action.ts'

export const trialBody = z.object({
  repository: z.string().toLowerCase(),
  profile: z.string(),
  request: z.string().trim().min(1, 'Say what the agent should do.').max(100_000),
  commit: z
    .string()
    .regex(/^[\da-f]{40}$/, 'Give the whole commit id.')
    .nullable()
    .default(null),
})

/** Answers with a `decisionView`, which names the Ticket. */
export const trialRoutes =
  (store: Store, makeAction: MakeAction): FastifyPluginAsync =>
  async (api) => {
    api.post('/trials', ({ body }, reply) => {
      const trial = { kind: 'action', command: 'trial', ...trialBody.parse(body) } as const
      return answerAction(store, makeAction(trial, 'trials'), reply)
    })
  }
