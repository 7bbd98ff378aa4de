import { Octokit } from '@octokit/rest'
import pLimit from 'p-limit'
import pRetry from 'p-retry'
import { z } from 'zod'
import { limited, makeAllowance, type Quota } from './allowance.ts'
import { explainFailure, type Remedies } from './explain-failure.ts'
import { pauseSeconds } from './rate-limit.ts'

const TIMEOUT_MS = 15_000
/** GitHub allows 100, to all of our processes together. */
const REQUESTS_AT_ONCE = 16

export const GRAPHQL = 'POST /graphql'

export interface Sending {
  /** A status or a reaction. It throws `Postponed` rather than use what is kept for answers. */
  isNote?: boolean
  /** Called after every wait, just before the request leaves. It may throw to hold it back. */
  assertHeld?: () => void
}

export type Parameters = Record<string, unknown> & {
  headers?: Record<string, string>
  sending?: Sending
}

export interface Answer {
  data: unknown
  /** The number of a list's last page, when that is a later one than this. */
  lastPage: number | null
  /** The `if-none-match` header was still true. There is no data, and the request was free. */
  unchanged: boolean
  etag: string | undefined
  /** By GitHub's clock, in whole seconds. */
  answeredAtMs: number
  /** Null where rate limits are off, as on GitHub Enterprise Server by default. */
  quota: Quota | null
}

export type Send = (route: string, parameters?: Parameters) => Promise<Answer>

const silence = () => {}

const fetchInTime = (url: string, init: RequestInit) =>
  fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) })

const withResponse = z.object({ response: z.unknown() })
const serverFailure = z.object({ status: z.int().min(500) })

const answerHeaders = z.object({
  link: z.string().optional(),
  etag: z.string().optional(),
  date: z.string().optional(),
  'x-ratelimit-limit': z.coerce.number().optional(),
  'x-ratelimit-remaining': z.coerce.number().default(0),
  'x-ratelimit-reset': z.coerce.number().default(0),
})

/** Octokit throws it. */
const notModified = z.object({
  status: z.literal(304),
  response: z.object({ headers: z.unknown() }),
})

function answerOf(data: unknown, rawHeaders: unknown, unchanged: boolean): Answer {
  const { link, etag, date = '', ...headers } = answerHeaders.parse(rawHeaders)
  const lastPage = Number(link?.match(/[?&]page=(\d+)[^>]*>; rel="last"/)?.[1]) || null
  const answeredAtMs = Date.parse(date) || Date.now()
  const { 'x-ratelimit-limit': limit, 'x-ratelimit-remaining': remaining } = headers
  const resetsInMs = headers['x-ratelimit-reset'] * 1000 - answeredAtMs
  const quota = limit ? { limit, remaining, resetsInMs } : null
  return { data, lastPage, unchanged, etag, answeredAtMs, quota }
}

/**
 * Sends requests that count against one rate limit. Once that is reached, requests fail at once
 * until it lifts: their callers try again later, and hold nothing meanwhile. Octokit's throttling
 * and retry plugins are not used, as they pass every read through a dozen timers.
 */
export function connect(
  apiUrl: string,
  remedies: Remedies,
  {
    writesPerMinute,
    ...authentication
  }: { authStrategy?: unknown; auth?: unknown; writesPerMinute?: number } = {},
): Send {
  let pausedUntil = 0
  function heed(response: unknown) {
    const seconds = pauseSeconds(response, Date.now())
    if (seconds !== null) pausedUntil = Date.now() + seconds * 1000
    return seconds !== null
  }
  const allowance = makeAllowance(writesPerMinute)
  const limit = pLimit(REQUESTS_AT_ONCE)
  const paused = () => pausedUntil > Date.now()

  const octokit = new Octokit({
    ...authentication,
    baseUrl: apiUrl,
    userAgent: 'remit',
    log: { debug: silence, info: silence, warn: silence, error: silence },
    request: { fetch: fetchInTime },
  })

  return async (route, { sending, ...parameters } = {}) => {
    if (paused()) throw limited(pausedUntil)
    await allowance.take(route, parameters.query, sending?.isNote)
    // GitHub Enterprise Server has GraphQL beside its REST API, not under it.
    const baseUrl = route === GRAPHQL ? apiUrl.replace(/\/v3$/, '') : apiUrl
    let leftAtMs = Infinity
    const attempt = () =>
      limit(() => {
        sending?.assertHeld?.()
        leftAtMs = performance.now()
        return octokit.request(route, { ...parameters, baseUrl })
      })
    try {
      const response = await pRetry(attempt, {
        // A write that failed may have happened all the same, so only a read is repeated here.
        retries: route.startsWith('GET ') ? 1 : 0,
        shouldRetry: ({ error }) => serverFailure.safeParse(error).success,
      })
      if (route === GRAPHQL && heed(response)) throw limited(pausedUntil)
      const { data, headers } = response
      const answer = answerOf(data, headers, false)
      allowance.observe(answer.quota)
      return answer
    } catch (error) {
      const same = notModified.safeParse(error).data
      if (same) return answerOf(undefined, same.response.headers, true)
      heed(withResponse.safeParse(error).data?.response)
      if (paused()) throw limited(pausedUntil)
      const request = route.replaceAll(/\{(\w+)\}/g, (_, name: string) => String(parameters[name]))
      throw explainFailure(error, request, remedies, performance.now() - leftAtMs)
    }
  }
}
