import { activeRules, OUTCOMES, type Policy } from '@remit/core'
import { decided, tables, toDecided, type Decided, type Reader } from '@remit/core/store'
import { and, count, desc, eq, gte, isNotNull, lt, sql } from 'drizzle-orm'
import { z } from 'zod'

const { decisions } = tables

const instant = z.iso.datetime({ offset: true }).transform((text) => new Date(text))

export const decisionsQuery = z.object({
  limit: z.coerce.number().int().min(1).max(10_000).default(50),
  rule: z.string().optional(),
  outcome: z.enum(OUTCOMES).optional(),
  since: instant.optional(),
  until: instant.optional(),
  marked: z.stringbool().optional(),
})

export const decisionView = z.object({
  id: z.int(),
  triggerId: z.string(),
  url: z.string().nullable(),
  sender: z.string(),
  standing: z.enum(['self', 'bot', 'stranger', 'authorised']),
  addressed: z.boolean(),
  /** Null for a Trigger that is no message. */
  text: z.string().nullable(),
  route: z.string(),
  outcome: z.enum(OUTCOMES),
  reason: z.string(),
  rule: z.string().nullable(),
  proposal: z
    .object({ repository: z.string(), title: z.string(), evidence: z.array(z.string()) })
    .nullable(),
  mark: z.enum(['right', 'wrong']).nullable(),
  markedBy: z.string().nullable(),
  ticketId: z.int().nullable(),
  policyVersion: z.int(),
  decidedAt: z.string(),
})

export type DecisionView = z.output<typeof decisionView>

export const viewDecision = ({ trigger, decision }: Decided): DecisionView =>
  decisionView.parse({
    ...decision,
    id: decision.seq,
    triggerId: trigger.id,
    url: trigger.place.url,
    sender: trigger.sender.name,
    standing: decision.reading.standing,
    addressed: decision.reading.addressee === 'remit',
    text: trigger.body.kind === 'message' ? decision.reading.text : null,
    decidedAt: decision.decidedAt.toISOString(),
  })

/** Newest first. */
export async function listDecisions(reader: Reader, query: z.output<typeof decisionsQuery>) {
  const { rule, outcome, since, until, marked, limit } = query
  const rows = await decided(reader)
    .where(
      and(
        rule === undefined ? undefined : eq(decisions.rule, rule),
        outcome && eq(decisions.outcome, outcome),
        since && gte(decisions.decidedAt, since),
        until && lt(decisions.decidedAt, until),
        marked === undefined ? undefined : eq(isNotNull(decisions.mark), marked),
      ),
    )
    .orderBy(desc(decisions.seq))
    .limit(limit)
  return rows.map(toDecided).map(viewDecision)
}

export const ruleView = z.object({
  name: z.string(),
  mode: z.enum(['off', 'observe', 'auto']),
  /** Its prose, or its task. */
  description: z.string(),
  /** How often it found work, and how much of that became a Ticket. */
  found: z.int(),
  started: z.int(),
  /** The sample: how many of those a person has marked. */
  marked: z.int(),
  precision: z.number().nullable(),
})

export type RuleView = z.output<typeof ruleView>

export async function listRules({ db }: Reader, policy: Policy): Promise<RuleView[]> {
  const tallies = await db
    .select({
      rule: decisions.rule,
      found: count(),
      started: count(decisions.ticketId),
      marked: count(decisions.mark),
      right: count(sql`nullif(${decisions.mark}, 'wrong')`),
    })
    .from(decisions)
    .where(and(isNotNull(decisions.rule), isNotNull(decisions.proposal)))
    .groupBy(decisions.rule)
  return Object.entries(policy.rules).map(([name, { when, task }]) => {
    const tally = tallies.find(({ rule }) => rule === name)
    const { found = 0, started = 0, marked = 0, right = 0 } = tally ?? {}
    return {
      name,
      mode: activeRules(policy).find((rule) => rule.name === name)?.mode ?? 'off',
      description: when ?? task ?? '',
      found,
      started,
      marked,
      precision: marked > 0 ? right / marked : null,
    }
  })
}
