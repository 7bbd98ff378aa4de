import { z } from 'zod'
import { instant } from './fields.ts'

const budget = z.object({ costMicros: z.number(), tokens: z.number(), activeMs: z.number() })

export const violation = z.object({
  kind: z.enum([
    'read-only',
    'outside-paths',
    'excluded',
    'protected',
    'unapproved-history',
    'symlink',
    'unknown-commit',
    'local-lfs',
    'secret',
    'mask',
    'message',
    'too-many-files',
    'too-many-lines',
    'too-many-bytes',
    'malformed',
  ]),
  path: z.string().nullish(),
  line: z.int().optional(),
  rule: z.string().optional().describe('The rule that found a secret.'),
  commit: z.string().optional(),
  count: z.int().optional(),
  limit: z.int().optional(),
  detail: z.string().optional(),
})

const stopReason = z.object({
  kind: z.enum([
    'submitted',
    'asked',
    'finished',
    'unpublished',
    'handed-back',
    'budget',
    'no-progress',
    'refused',
    'stopped',
    'ticket-ended',
    'paused',
    'superseded',
    'unauthorised',
    'provider-error',
    'crashed',
    'shutdown',
    'lease-expired',
  ]),
  limit: z.string().optional(),
  violations: z.array(violation).optional(),
  by: z.string().optional(),
  actor: z.string().optional(),
  detail: z.string().optional(),
})

const verified = z.enum(['not-configured', 'passed', 'failed'])

export const ticketCommand = z.enum([
  'stop',
  'continue',
  'approve',
  'not-secret',
  'publish',
  'discard',
  'retry',
  'end',
])

export const holdCause = z
  .enum(['no-progress', 'daily-cap', 'turn-limit'])
  .describe('What holds it up, if it waits for `budget` although that is not spent.')

export const ticketSummary = z.object({
  id: z.int(),
  repository: z.string(),
  title: z.string(),
  state: z.enum(['queued', 'running', 'waiting', 'ended']),
  waitingFor: z
    .enum(['review', 'answer', 'budget', 'scope', 'unpublished', 'failed', 'idle', 'stopped'])
    .optional(),
  cause: holdCause.optional(),
  endedBy: z.enum(['merged', 'closed', 'dismissed', 'expired']).optional(),
  url: z.string().nullable(),
  pullRequest: z.object({ number: z.int(), url: z.string(), own: z.boolean() }).nullable(),
  linkedTo: z.int().nullable(),
  trial: z.object({ commit: z.string().nullable(), verification: verified.nullable() }).nullable(),
  spent: budget,
  createdAt: instant,
  changedAt: instant,
})

const mandate = z.object({
  id: z.int(),
  predecessorId: z.int().nullable(),
  actor: z.string(),
  triggerId: z.string(),
  grantedBy: z
    .object({
      source: z.string(),
      sender: z.string(),
      event: z.string().describe('Such as comment, approve or schedule.'),
      text: z.string().nullable(),
      url: z.string().nullable(),
    })
    .describe('The Trigger that granted it.'),
  evidence: z.array(z.string()),
  policyVersion: z.int(),
  request: z.string(),
  profile: z.string(),
  model: z.string(),
  effort: z.string(),
  scope: z.object({
    write: z.boolean(),
    paths: z.array(z.string()),
    exclude: z.array(z.string()),
    protect: z.array(z.string()),
    approved: z.array(z.string()),
    notSecret: z
      .array(violation.pick({ path: true, line: true, rule: true }))
      .describe('The findings that a teammate has ruled no secret.'),
    maxFiles: z.int(),
    maxLines: z.int(),
  }),
  budget: budget.extend({ turn: z.object({ steps: z.int(), toolCalls: z.int() }) }),
  createdAt: instant,
})

const gap = z.object({
  kind: z.string(),
  name: z.string(),
  cause: z.string(),
  detail: z.string().optional(),
})

const environment = z.object({
  prepare: z.string().nullable(),
  verify: z.array(z.object({ run: z.string(), paths: z.array(z.string()).optional() })),
  isDetected: z
    .object({ prepare: z.boolean(), verify: z.boolean() })
    .describe('False for a command that the Policy sets, or turns off.'),
  versions: z.array(
    z.object({
      tool: z.string(),
      version: z.string().nullable(),
      pin: z.object({ wanted: z.string(), file: z.string(), isMet: z.boolean() }).optional(),
    }),
  ),
  image: z.object({ name: z.string(), digest: z.string() }).optional(),
})

/** Its lists are oldest first. With its steps, `inbox` and `notices` make the timeline. */
export const ticketDetail = ticketSummary.extend({
  occasion: z.string().describe('Names this state, for an action that is meant for it only.'),
  commands: z.array(ticketCommand).describe('Those that apply now, and that this caller may give.'),
  environment: environment.nullable().describe('How its latest Run installed and tested.'),
  time: z.object({
    queueMs: z.number(),
    preparationMs: z.number(),
    modelMs: z.number(),
    toolsMs: z.number(),
    waitingMs: z.number(),
  }),
  usage: z.object({ inputTokens: z.int(), cachedInputTokens: z.int(), outputTokens: z.int() }),
  steps: z.int(),
  stepsAfterLastChange: z.int().nullable(),
  mandates: z.array(mandate),
  runs: z.array(
    z.object({
      id: z.int(),
      mandateId: z.int(),
      worker: z.string(),
      startedAt: instant,
      endedAt: instant.nullable(),
      stopReason: stopReason.nullable(),
    }),
  ),
  inbox: z.array(
    z.object({
      position: z.int(),
      at: instant,
      kind: z.string(),
      author: z.string(),
      text: z.string().nullable(),
      url: z.string().nullable(),
      read: z.boolean().describe('Delivered to the agent, and no longer queued.'),
    }),
  ),
  notices: z.array(
    z.object({
      id: z.int(),
      at: instant,
      type: z.string(),
      text: z.string().describe('What Remit said, as Markdown.'),
      state: z.enum(['due', 'sent', 'failed']),
    }),
  ),
  publications: z.array(
    z.object({
      commit: z.string(),
      branch: z.string(),
      summary: z.string(),
      verification: z.object({
        result: verified,
        command: z.string().optional(),
        output: z.string().optional(),
        cause: z
          .object({ kind: z.string(), names: z.array(z.string()) })
          .optional()
          .describe('Why a detected command could not run.'),
        gaps: z
          .array(z.union([gap, z.string()]))
          .optional()
          .describe('What the checkout lacked. Older publications have only a kind, as a string.'),
      }),
      state: z.enum(['recorded', 'published', 'late', 'abandoned']),
    }),
  ),
})

export type TicketCommand = z.output<typeof ticketCommand>
export type TicketSummary = z.output<typeof ticketSummary>
export type TicketDetail = z.output<typeof ticketDetail>
