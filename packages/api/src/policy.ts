import { z } from 'zod'
import { decisionView, mode, outcome } from './decisions.ts'
import { estimated, instant, numbered, page, whole, word, type RouteTable } from './route.ts'

const yaml = z.string()

const basedOn = z.int().optional().describe('The version that was edited. If it is stale: 409.')

const removals = z
  .array(z.string())
  .describe('The repositories, Rules and protections of the Policy in force that it lacks.')

const applied = z.object({ version: z.int(), changed: z.boolean(), removals: removals.optional() })

const checked = z.object({
  problems: z.array(z.object({ line: z.int(), message: z.string() })),
  removals,
})

const replayReport = z.object({
  replayed: z.int(),
  costMicros: z.int(),
  estimatedMicros: estimated,
  changes: z.array(
    z.object({
      before: decisionView,
      after: z.object({
        route: z.string(),
        outcome: outcome.nullable(),
        rule: z.string().nullable(),
        reason: z.string(),
      }),
    }),
  ),
})

export type ReplayReport = z.output<typeof replayReport>

export const policyRoutes = {
  'GET /policy': {
    summary: 'Get the Policy in force. Version 0 is the empty one',
    role: 'viewer',
    deploymentWide: true,
    response: z.object({
      version: z.int(),
      yaml,
      policy: z.record(z.string(), z.unknown()).describe('With its defaults filled in.'),
    }),
  },
  'PUT /policy': {
    summary:
      'Put a Policy in force. An unchanged `[masked-by-remit]` keeps its value. Not valid: 422',
    role: 'admin',
    body: z.object({ yaml, basedOn }),
    response: applied,
  },
  'POST /policy/validate': {
    summary: 'List what is wrong with a draft, and what it would remove',
    role: 'viewer',
    body: z.object({ yaml }),
    response: checked,
  },
  'POST /policy/dry-run': {
    summary: 'Show which past Decisions a draft would have changed',
    role: 'admin',
    body: z.object({ yaml, limit: whole().min(1).max(2000).default(200) }),
    response: replayReport.extend({ removals }),
  },
  'GET /policy/history': {
    summary: 'List the versions, newest first',
    role: 'viewer',
    deploymentWide: true,
    query: page,
    response: z.array(
      z.object({ version: z.int(), yaml, appliedBy: z.string(), appliedAt: instant }),
    ),
  },
  'GET /policy/history/:id': {
    summary: 'Get a version, the one before it, and what restoring it would meet and remove',
    role: 'viewer',
    deploymentWide: true,
    params: numbered('version'),
    response: checked.extend({ yaml, previousYaml: yaml }),
  },
  'POST /policy/history/:id/restore': {
    summary: 'Put an earlier version in force, as a new one',
    role: 'admin',
    params: numbered('version'),
    body: z.object({ basedOn }).default({}),
    response: applied,
  },
  'PUT /rules/:name/mode': {
    summary: "Switch a Rule's mode, and keep the rest of the Policy as it is written",
    role: 'admin',
    params: z.object({ name: word }),
    body: z.object({ mode }),
    response: applied,
  },
} as const satisfies RouteTable
