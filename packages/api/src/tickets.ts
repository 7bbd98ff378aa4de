import { z } from 'zod'
import { SETTLING_COMMANDS } from './commands.ts'
import { decisionView } from './decisions.ts'
import { periodFields, person } from './filters.ts'
import { violation } from './diffs.ts'
import {
  estimated,
  held,
  done,
  guards,
  instant,
  messageText,
  numbered,
  sent,
  page,
  word,
  type RouteTable,
} from './route.ts'

const budget = z.object({ costMicros: z.number(), tokens: z.number(), activeMs: z.number() })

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
    'outage',
    'provider-error',
    'cut-off',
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

const names = z.object({ first: z.array(z.string()), total: z.int() })
const verified = z.enum(['not-configured', 'passed', 'failed'])

export const ticketCommand = z.enum(['stop', ...SETTLING_COMMANDS, 'end'])

export const holdCause = z
  .enum(['no-progress', 'daily-cap', 'turn-limit'])
  .describe('What holds it up, if it waits for `budget` although that is not spent.')

export const outage = z
  .object({
    provider: z.string(),
    cause: z.enum(['transient', 'bad-key', 'no-balance']),
    detail: z.string().describe("The provider's error."),
    since: instant,
    retryAt: instant,
  })
  .describe("It waits for its model's provider, and goes on by itself.")

const ticketSummary = z.object({
  id: z.int(),
  repository: z.string(),
  title: z.string(),
  requester: z
    .string()
    .describe("Who asked for it, by their name in the Policy's `people` if they have one."),
  state: z.enum(['queued', 'running', 'waiting', 'ended']),
  waitingFor: z
    .enum([
      'review',
      'answer',
      'plan',
      'sibling',
      'budget',
      'scope',
      'unpublished',
      'failed',
      'idle',
      'stopped',
    ])
    .optional(),
  cause: holdCause.optional(),
  sibling: z
    .object({
      ticketId: z.int(),
      until: z.enum(['opened', 'merged']),
      problem: z.enum(['failed', 'stopped', 'ended', 'no-change']).optional(),
    })
    .optional()
    .describe('The Ticket whose pull request it waits for.'),
  outage: outage.optional(),
  endedBy: z.enum(['merged', 'closed', 'dismissed', 'expired']).optional(),
  url: z.string().nullable(),
  pullRequest: z.object({ number: z.int(), url: z.string(), own: z.boolean() }).nullable(),
  linkedTo: z.int().nullable(),
  part: z
    .object({ words: z.array(z.string()) })
    .nullable()
    .describe('Its share of a message that held several requests.'),
  trial: z.object({ commit: z.string().nullable(), verification: verified.nullable() }).nullable(),
  spent: budget.extend({ estimatedMicros: estimated }),
  held: z.object({ costMicros: held, tokens: z.int() }),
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
  base: z
    .object({ branch: z.string(), chosenBy: z.enum(['requester', 'policy']) })
    .nullable()
    .describe('Null for the default branch.'),
  scope: z.object({
    write: z.boolean(),
    isPlan: z.boolean().optional().describe('It is read-only until `go-ahead`.'),
    paths: z.array(z.string()),
    exclude: z.array(z.string()),
    protect: z.array(z.string()),
    approved: z.array(z.string()),
    notSecret: z
      .array(violation.pick({ path: true, line: true, rule: true }))
      .describe('The findings that a teammate has ruled no secret.'),
    maxFiles: z.int(),
    maxLines: z.int(),
    tools: z.array(z.string()).describe('Its MCP tools, each as server/tool.'),
  }),
  budget: budget.extend({ turn: z.object({ steps: z.int(), toolCalls: z.int() }) }),
  createdAt: instant,
})

const missingContent = z.object({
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
const ticketDetail = ticketSummary.extend({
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
        proof: z
          .object({ state: z.string(), tests: names.optional() })
          .optional()
          .describe(
            'How its tests did on the base: pending, fails-without, passes-either-way, cannot-run, red-base, unfinished or dropped.',
          ),
        deleted: names.optional().describe('The tests that it deletes.'),
        skipped: names.optional().describe('The files in which it skips tests.'),
        weakened: names.optional().describe('The tests in which it removes or loosens assertions.'),
        altered: names.optional().describe('Where it alters what `verify` runs.'),
        oldTestsFail: names
          .optional()
          .describe(
            "The files in which it deletes or skips tests, if it fails with the base's version of them.",
          ),
        byTest: z
          .object({ added: names, shared: names })
          .optional()
          .describe('On a failing base: the tests that fail only with the change, and on both.'),
        command: z.string().optional(),
        output: z.string().optional(),
        cause: z
          .object({ kind: z.string(), names: z.array(z.string()) })
          .optional()
          .describe('Why a detected command could not run.'),
        hookFailure: z
          .object({
            hook: z.string(),
            command: z.string(),
            output: z.string(),
            hasRun: z.boolean(),
          })
          .optional()
          .describe('A commit hook that refused the change, or that could not run.'),
        gaps: z
          .array(z.union([missingContent, z.string()]))
          .optional()
          .describe('What the checkout lacked. Older publications have only a kind, as a string.'),
      }),
      evidence: z
        .array(z.string())
        .describe('What its tests prove, and what it does to them, as lines of Markdown.'),
      isProofDue: z.boolean().describe('Its tests are still being run without the fix.'),
      state: z.enum(['recorded', 'published', 'late', 'abandoned']),
    }),
  ),
})

export type TicketCommand = z.output<typeof ticketCommand>
export type TicketSummary = z.output<typeof ticketSummary>
export type TicketDetail = z.output<typeof ticketDetail>

const params = numbered('Ticket')

export const ticketRoutes = {
  'GET /tickets': {
    summary: 'List Tickets, newest first',
    role: 'viewer',
    query: page.extend({
      search: word
        .trim()
        .optional()
        .describe(
          "Words of its title or repository, in any order, or its own or its pull request's number.",
        ),
      state: z.enum([...ticketSummary.shape.state.options, 'live']).optional(),
      repository: word.toLowerCase().optional(),
      person: person.optional(),
      ...periodFields,
    }),
    response: z.array(ticketSummary),
  },
  'GET /tickets/:id': { summary: 'Show a Ticket', role: 'viewer', params, response: ticketDetail },
  'POST /tickets/:id/messages': {
    summary: 'Answer or steer its agent. A command word acts as it does in a Thread',
    role: 'member',
    params,
    body: guards.extend({
      text: messageText,
      shown: word
        .optional()
        .describe(
          'As `occasion`, but it refuses only a command, or an answer to a later question.',
        ),
    }),
    response: sent,
  },
  'POST /tickets/:id/:command': {
    summary: 'Give it a command. One that does not apply is answered with 409',
    role: 'member',
    params: params.extend({ command: ticketCommand }),
    body: guards.nullish(),
    response: done,
  },
  'POST /trials': {
    summary: 'Run a request under a Profile, and publish nothing',
    role: 'member',
    body: z.object({
      repository: word.toLowerCase(),
      profile: word,
      request: z.string().trim().min(1, 'Say what the agent should do.').max(100_000),
      commit: z
        .string()
        .regex(/^[\da-f]{40}$/, 'Give the whole commit id.')
        .nullable()
        .default(null),
    }),
    response: decisionView,
  },
} as const satisfies RouteTable
