import { z } from 'zod'
import { done, idempotencyKey, messageText, word, type RouteTable } from './route.ts'
import { outage } from './tickets.ts'

/** The most that a local repository may come to, as git packs it. */
export const MAX_UPLOAD_BYTES = 64 * 1024 ** 2

const params = z.object({ id: z.string().regex(/^[\da-f]{12}$/, 'A request id is 12 hex digits.') })
const uploadParams = z.object({ repository: word })
const commit = z.string().regex(/^[\da-f]{40}$/)
const command = word.min(1).optional()

const ask = z.object({
  id: z.string(),
  repository: z.string(),
  isUpload: z.boolean(),
  deciding: z.boolean().describe('Something said here has yet to pass the gate or the judge.'),
  outcome: z.string().nullable().describe('What became of the last thing said here.'),
  reason: z.string().nullable(),
  ticketId: z.int().nullable(),
  outage: outage.optional(),
  ticketIds: z
    .array(z.int())
    .describe('All its live Tickets. Several requests in one message get one each.'),
  notices: z
    .array(z.object({ id: z.int(), type: z.string(), text: z.string() }))
    .describe('What Remit has said here, oldest first, as Markdown.'),
})

export type AskView = z.output<typeof ask>

export const askRoutes = {
  'POST /asks': {
    summary: 'Ask for work. It is judged next: follow it until it is no longer `deciding`',
    role: 'member',
    body: z.object({
      repository: word.toLowerCase().describe("One of the Policy's, or an upload's name."),
      request: messageText,
      profile: word.optional().describe('By default, the judge picks one.'),
      base: word.min(1).optional().describe('The branch that its pull request goes into.'),
      idempotencyKey,
    }),
    response: ask,
  },
  'GET /asks/:id': { summary: 'Follow a request', role: 'viewer', params, response: ask },
  'POST /asks/:id/messages': {
    summary: 'Answer the judge or the agent, follow up, or give a command such as `stop`',
    role: 'member',
    params,
    body: z.object({ text: messageText, idempotencyKey }),
    response: ask,
  },
} as const satisfies RouteTable

export const uploadRoutes = {
  'POST /uploads': {
    summary: 'Upload one commit of a local repository, to ask for work in it',
    role: 'admin',
    deploymentWide: true,
    maxBodyBytes: 1.5 * MAX_UPLOAD_BYTES,
    body: z.object({
      name: word.describe("The repository's directory, for people to know it by."),
      branch: word.regex(/^[^\s\p{Cc}]+$/u),
      head: commit.describe("The commit that the user's repository is at."),
      base: commit.describe('What was packed: `head`, or a copy of it without its history.'),
      pack: z.string().describe("git's pack of `base`, in base64."),
      prepare: command,
      verify: command,
      settings: z
        .record(z.string(), z.unknown())
        .optional()
        .describe('Further keys of a repository in the Policy, such as `hosts` or `hooks`.'),
    }),
    response: z.object({ repository: z.string() }),
  },
  'GET /uploads/:repository': {
    summary: 'Get the commits that have been made on an upload',
    role: 'admin',
    deploymentWide: true,
    params: uploadParams,
    response: z.object({
      head: commit,
      base: commit,
      result: z
        .object({
          branch: z.string(),
          commit,
          bundle: z.string().describe('In hex, which nothing takes for a secret to be masked.'),
        })
        .nullable(),
    }),
  },
  'DELETE /uploads/:repository': {
    summary: 'Discard an upload, and end its Ticket',
    role: 'admin',
    deploymentWide: true,
    params: uploadParams,
    response: done,
  },
} as const satisfies RouteTable
