import { OUTCOMES, parsePolicy } from '@remit/core'
import { currentPolicy, decided, judgingSpentToday, tables, toDecided } from '@remit/core/store'
import { desc } from 'drizzle-orm'
import type { FastifyPluginAsync } from 'fastify'
import { z } from 'zod'
import { replay } from '../evals/replay.ts'
import type { RouterServices } from '../services.ts'
import { decisionView, viewDecision } from './decision-views.ts'

const replayBody = z.object({
  yaml: z.string(),
  limit: z.coerce.number().int().min(1).max(2000).default(200),
})

export const replayReport = z.object({
  replayed: z.int(),
  costMicros: z.int(),
  changes: z.array(
    z.object({
      before: decisionView,
      after: z.object({
        route: z.string(),
        outcome: z.enum(OUTCOMES).nullable(),
        rule: z.string().nullable(),
        reason: z.string(),
      }),
    }),
  ),
})

export type ReplayReport = z.output<typeof replayReport>

export const judgeSpending = z.object({ todayMicros: z.int(), capMicros: z.int() })

export type JudgeSpending = z.output<typeof judgeSpending>

export const judgeRoutes =
  (services: RouterServices): FastifyPluginAsync =>
  async (api) => {
    const { store } = services

    api.post('/policy/dry-run', async ({ body }): Promise<ReplayReport> => {
      const { yaml, limit } = replayBody.parse(body)
      const draft = parsePolicy(yaml)
      // What a draft spends is bounded by the cap in force, not by its own.
      const { dailyCost } = (await currentPolicy(store)).policy.judge
      const rows = await decided(store).orderBy(desc(tables.decisions.seq)).limit(limit)
      const { changes, costMicros } = await replay(
        services,
        { ...draft, judge: { ...draft.judge, dailyCost } },
        rows.toReversed().map(toDecided),
      )
      return {
        replayed: rows.length,
        costMicros,
        changes: changes.map(({ before, after }) => ({ before: viewDecision(before), after })),
      }
    })

    api.get('/judge/spending', async (): Promise<JudgeSpending> => {
      const { dailyCost } = (await currentPolicy(store)).policy.judge
      return { todayMicros: await judgingSpentToday(store), capMicros: Math.round(dailyCost * 1e6) }
    })
  }
