import { z } from 'zod'
import { id, text, time } from './objects.ts'

// CI reports through check runs or through commit statuses. Both are read into one shape, which
// is the same from a webhook and from the REST API.

export const commitId = z.string().regex(/^[\da-f]{40,64}$/)

/** `void`: it ended without saying anything of the code, as when it was cancelled. */
export type CheckResult = 'pending' | 'passed' | 'failed' | 'void'

export interface Check {
  kind: 'check-run' | 'status'
  id: string
  name: string
  result: CheckResult
  url: string | null
  /** What it says of itself, apart from any log. */
  summary: string
  /** A job of GitHub Actions, whose log has the same id. */
  hasLog: boolean
  finishedAt: string | null
}

const RESULTS: Record<string, CheckResult> = {
  pending: 'pending',
  success: 'passed',
  neutral: 'passed',
  skipped: 'passed',
  failure: 'failed',
  error: 'failed',
  timed_out: 'failed',
  startup_failure: 'failed',
}

const resultOf = (word: string | null | undefined) => RESULTS[word ?? 'pending'] ?? 'void'

export const checkRun = z
  .object({
    id,
    name: text,
    conclusion: z.string().nullish(),
    html_url: z.string().nullish(),
    completed_at: time.nullish(),
    output: z.object({ title: text, summary: text, text }).nullish(),
    app: z.object({ slug: z.string().nullish() }).nullish(),
  })
  .transform((run): Check => ({
    kind: 'check-run',
    id: run.id,
    name: run.name,
    result: resultOf(run.conclusion),
    url: run.html_url ?? null,
    summary: Object.values(run.output ?? {})
      .filter(Boolean)
      .join('\n\n'),
    hasLog: run.app?.slug === 'github-actions',
    finishedAt: run.completed_at ?? null,
  }))

export const commitStatus = z
  .object({
    id,
    context: text,
    state: z.string(),
    description: text,
    target_url: z.string().nullish(),
    updated_at: time,
  })
  .transform((status): Check => ({
    kind: 'status',
    id: status.id,
    name: status.context,
    result: resultOf(status.state),
    url: status.target_url ?? null,
    summary: status.description,
    hasLog: false,
    finishedAt: status.state === 'pending' ? null : status.updated_at,
  }))

/** One page of `GET …/commits/{ref}/check-runs`. */
export const checkRunsPage = z
  .object({ check_runs: z.array(checkRun) })
  .transform((it) => it.check_runs)

/** One page of `GET …/commits/{ref}/status`. */
export const statusesPage = z
  .object({ statuses: z.array(commitStatus) })
  .transform((it) => it.statuses)
