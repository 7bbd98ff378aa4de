import { randomUUID } from 'node:crypto'
import { retry } from '@octokit/plugin-retry'
import { throttling } from '@octokit/plugin-throttling'
import { Octokit } from '@octokit/rest'
import Bottleneck from 'bottleneck'
import { z } from 'zod'
import { explainFailure, type Remedies } from './explain-failure.ts'
import { makeHourlyAllowance } from './hourly-allowance.ts'

const TIMEOUT_MS = 15_000
// GitHub's secondary limits: 900 points a minute at 5 a write, and new content such as comments.
const WRITES_PER_MINUTE = 180
const POSTS_PER_MINUTE = 80
const POSTS_PER_HOUR = 500
const DEFAULT_PAUSE_SECONDS = 60

export const GRAPHQL = 'POST /graphql'

export type Parameters = Record<string, unknown> & { headers?: Record<string, string> }

/** What is left of the primary rate limit. */
export interface Quota {
  limit: number
  remaining: number
  resetsInMs: number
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

const Client = Octokit.plugin(retry, throttling)

const perMinute = (requests: number) =>
  new Bottleneck.Group({
    reservoir: requests,
    reservoirRefreshAmount: requests,
    reservoirRefreshInterval: 60_000,
  })

const silence = () => {}

/** The limits that the throttling plugin does not recognise by their wording. */
const otherLimit = z.union([
  z
    .object({
      status: z.literal([403, 429]),
      response: z.object({ headers: z.object({ 'retry-after': z.coerce.number() }) }),
    })
    .transform(({ response }) => response.headers['retry-after']),
  z.object({ status: z.literal(429) }).transform(() => DEFAULT_PAUSE_SECONDS),
])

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

const limited = (untilMs: number) =>
  new Error(`GitHub's rate limit is reached until ${new Date(untilMs).toISOString()}.`)

/**
 * Sends requests that count against one rate limit. Once that is reached, requests fail at once
 * until it lifts: their callers try again later, and hold nothing meanwhile.
 */
export function connect(
  apiUrl: string,
  remedies: Remedies,
  authentication: { authStrategy?: unknown; auth?: unknown } = {},
): Send {
  let pausedUntil = 0
  const pause = (seconds: number) => {
    pausedUntil = Date.now() + Math.max(seconds, 1) * 1000
    return false
  }
  const paused = () => pausedUntil > Date.now()
  const posts = makeHourlyAllowance(POSTS_PER_HOUR)
  let hasLimits = false

  const octokit = new Client({
    ...authentication,
    baseUrl: apiUrl,
    userAgent: 'remit',
    log: { debug: silence, info: silence, warn: silence, error: silence },
    request: {
      fetch: (url: string, init: RequestInit) =>
        fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) }),
    },
    retry: { retries: 1, doNotRetry: Array.from({ length: 100 }, (_, index) => 400 + index) },
    throttle: {
      onRateLimit: pause,
      onSecondaryRateLimit: pause,
      // The plugin's own limiters are shared by the process, and space writes seconds apart.
      id: randomUUID(),
      write: perMinute(WRITES_PER_MINUTE),
      notifications: perMinute(POSTS_PER_MINUTE),
    },
  })

  return async (route, parameters = {}) => {
    if (paused()) throw limited(pausedUntil)
    const fullUntil = hasLimits && route.startsWith('POST /repos/') && posts.take(Date.now())
    if (fullUntil) throw limited(fullUntil)
    try {
      // A write that failed may have happened all the same, so only a read is repeated here.
      const request = route.startsWith('GET ') ? {} : { retries: 0 }
      // GitHub Enterprise Server has GraphQL beside its REST API, not under it.
      const baseUrl = route === GRAPHQL ? apiUrl.replace(/\/v3$/, '') : apiUrl
      const { data, headers } = await octokit.request(route, { ...parameters, baseUrl, request })
      const answer = answerOf(data, headers, false)
      hasLimits ||= answer.quota !== null
      return answer
    } catch (error) {
      const same = notModified.safeParse(error).data
      if (same) return answerOf(undefined, same.response.headers, true)
      const seconds = otherLimit.safeParse(error).data
      if (seconds !== undefined && !paused()) pause(seconds)
      if (paused()) throw limited(pausedUntil)
      const request = route.replaceAll(/\{(\w+)\}/g, (_, name: string) => String(parameters[name]))
      throw explainFailure(error, request, remedies)
    }
  }
}
