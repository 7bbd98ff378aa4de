import { z } from 'zod'
import { SETTLING_COMMANDS } from './commands.ts'
import { guards, instant, limit, messageText, sent, word, type RouteTable } from './route.ts'
import { holdCause } from './tickets.ts'

export const pendingKind = z.enum([
  'answer',
  'question',
  'plan',
  'sibling',
  'review',
  'budget',
  'scope',
  'unpublished',
  'failed',
  'ci',
  'conflict',
  'not-judged',
  'maybe-handled',
  'maybe-finished',
  'stranger',
  'not-sent',
  'not-read',
  'source-down',
  'bad-key',
  'no-balance',
  'policy',
  'draft',
  'note',
  'paused',
])

const KINDS = [
  '`answer`, `plan`: the agent has asked a question, or written a plan.',
  '`question`: the judge has asked about a request from the panel or the CLI. Only its author can answer.',
  '`sibling`: the Ticket waits for another, which has failed, stopped or published nothing.',
  '`review`, `ci`, `conflict`: a pull request waits, or Remit could not repair it.',
  '`budget`: the budget is spent, or `cause` names another limit.',
  '`scope`: a change is outside its Mandate, or seems to hold a secret.',
  '`unpublished`: the agent ended with a change that it did not submit.',
  '`failed`, `not-judged`: a Run failed, or the judge gave no usable output.',
  '`maybe-handled`, `maybe-finished`: a message or a Ticket is from before a restore.',
  '`stranger`: someone who may not ask has mentioned Remit.',
  '`not-sent`, `not-read`: a Source refused a reply, or could not read an event.',
  '`source-down`: a Source has been down for 30 seconds.',
  "`bad-key`, `no-balance`: work waits for a provider's key or credit.",
  '`policy`: the Policy in force has values that would now be refused.',
  '`draft`, `note`: a change to the Policy, or a note, waits to be accepted.',
  '`paused`: all work is paused.',
].join('\n')

/**
 * `answer` takes text. `retry` runs, judges, reads, sends or calls again, depending on the kind.
 * `restore` undoes `dismiss`.
 */
const action = z.enum([
  'answer',
  ...SETTLING_COMMANDS,
  'adopt',
  'accept',
  'apply',
  'resume',
  'dismiss',
  'restore',
])

const amounts = z.object({ costMicros: z.int(), tokens: z.int(), activeMs: z.number() })

const pendingItem = z.object({
  id: z.string().describe('The same for as long as its cause lasts.'),
  kind: pendingKind.describe(KINDS),
  cause: holdCause.nullable(),
  ticketId: z.int().nullable(),
  occasion: z.string().describe('Names this state, for an action that is meant for it only.'),
  subject: z
    .string()
    .describe("A Ticket's title, the start of a message, or the name of a Source or provider."),
  detail: z
    .string()
    .nullable()
    .describe(
      "The question, the plan, the refused paths, the error, a draft's diff, or all of a stranger's words.",
    ),
  dryRun: z.string().optional().describe('For a draft of a Rule: what it would have done.'),
  budget: z
    .object({
      spent: amounts,
      allowed: amounts,
      adds: amounts.nullable().describe('What `continue` would add to `allowed`.'),
    })
    .optional()
    .describe('For the kind `budget`.'),
  intoTicketId: z.int().optional().describe('The Ticket that `adopt` would deliver it to.'),
  owner: z.string().nullable().describe('Whose request it is.'),
  url: z.string().nullable(),
  since: instant,
  repositories: z.array(z.string()).nullable().describe('Null: it concerns the whole deployment.'),
  actions: z.array(action).describe('What this caller may do about it, the likeliest first.'),
  cursor: z.string(),
})

export type PendingItem = z.output<typeof pendingItem>
export type PendingKind = z.output<typeof pendingKind>
export type PendingAction = z.output<typeof action>

export const pendingRoutes = {
  'GET /pending': {
    summary: 'List what needs a person, newest first',
    role: 'viewer',
    query: z.object({
      limit,
      id: word.optional().describe('Only this one.'),
      before: z
        .string()
        .regex(/^\d{1,17} [\w:.-]+$/)
        .optional()
        .describe('The `cursor` of the last item of the page before.'),
    }),
    response: z.array(pendingItem),
  },
  'POST /pending/:id/:action': {
    summary: 'Settle or dismiss an item. A dismissed one returns if its cause recurs',
    role: 'member',
    params: z.object({ id: word, action }),
    body: guards
      .extend({
        text: messageText.optional().describe('To answer.'),
        profile: word.optional().describe('To adopt. By default `change`.'),
        repository: word.toLowerCase().optional().describe('To adopt, if the item has several.'),
      })
      .default({}),
    response: sent.partial({ sentAs: true }),
  },
} as const satisfies RouteTable
