// Sends requests to GitHub, within its rate limits.
import { setTimeout as sleep } from 'node:timers/promises'
import { retry } from '@octokit/plugin-retry'
import { RequestError } from '@octokit/request-error'
import { Octokit } from '@octokit/rest'
import { Postponed } from '@remit/core'
import pLimit from 'p-limit'
import { z } from 'zod'
import { RateLimitError, ReserveError, translateError, type Fixes } from './errors.ts'
import { makeReserve, type Quota } from './reserve.ts'

const TIMEOUT_MS = 15_000
/** GitHub allows 100 for all of our processes together. */
const MAX_CONCURRENT_REQUESTS = 16
const CLIENT_ERRORS = Array.from({ length: 100 }, (_, index) => 400 + index)

export const GRAPHQL = 'POST /graphql'

export interface SendOptions {
  /** For a status or a reaction. It throws `Postponed` when a rate limit is nearly reached. */
  isLowPriority?: boolean
  /** For polling. It throws `ReserveError` when only the Tickets' share of the limit is left. */
  keepsReserve?: boolean
  /** Called after all waiting, just before the request is sent. It may throw to cancel it. */
  assertHeld?: () => void
}

export type RequestParams = Record<string, unknown> & {
  headers?: Record<string, string>
  options?: SendOptions
}

export interface ApiResponse {
  data: unknown
  /** The number of a list's last page. Null if this is the last. */
  lastPage: number | null
  /** A 304: there is no data, and the request did not count against the rate limit. */
  unchanged: boolean
  etag: string | undefined
  /** By GitHub's clock, in whole seconds. */
  serverTimeMs: number
  /** Null where rate limits are off, as on GitHub Enterprise Server by default. */
  quota: Quota | null
  /** Those of a classic token. */
  scopes: string[] | undefined
}

export type Connection = (route: string, params?: RequestParams) => Promise<ApiResponse>

const RetryingOctokit = Octokit.plugin(retry)

const limitOf = (route: string) =>
  route === GRAPHQL ? 'graphql' : route.startsWith('GET /search/') ? 'search' : 'all'

const ignore = () => {}

const fetchWithTimeout = (url: string, init: RequestInit) =>
  fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) })

/**
 * Sends requests that share one rate limit. While that is reached, requests fail at once with
 * `RateLimitError`, so that callers can retry later instead of sleeping with a claim or a slot.
 */
export function connect(
  apiUrl: string,
  fixes: Fixes,
  {
    writesPerMinute,
    ...authentication
  }: { authStrategy?: unknown; auth?: unknown; writesPerMinute?: number } = {},
): Connection {
  const settings = {
    ...authentication,
    baseUrl: apiUrl,
    userAgent: 'remit',
    log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
    request: { fetch: fetchWithTimeout },
  }
  // The plugin would retry any method. A failed write may have been stored, so only reads use it.
  const reader = new RetryingOctokit({
    ...settings,
    retry: { retries: 1, doNotRetry: CLIENT_ERRORS },
  })
  const writer = new Octokit(settings)
  const writeLimiter = makeWriteLimiter(writesPerMinute)
  const limitConcurrency = pLimit(MAX_CONCURRENT_REQUESTS)
  /** GraphQL and search have primary limits of their own, which need not hold up the rest. */
  const pausedUntilMs = { all: 0, graphql: 0, search: 0 }
  const reserves = { all: makeReserve(), graphql: makeReserve(), search: makeReserve() }

  /** Pauses if the response reports a rate limit, and says whether it did. */
  function pauseIfLimited(route: string, response: RawResponse) {
    const seconds = pauseSeconds(response, Date.now())
    const what =
      response.status === 200 ? 'graphql' : limitOf(route) === 'search' ? 'search' : 'all'
    if (seconds !== null) pausedUntilMs[what] = Date.now() + seconds * 1000
    return seconds !== null
  }

  return async (route, { options, ...params } = {}) => {
    function throwIfPaused() {
      const untilMs = Math.max(pausedUntilMs.all, pausedUntilMs[limitOf(route)])
      if (untilMs > Date.now()) throw new RateLimitError(untilMs)
    }
    throwIfPaused()
    await writeLimiter.acquire(route, params.query, options?.isLowPriority)
    // On GitHub Enterprise Server, REST is at /api/v3 and GraphQL at /api/graphql.
    const baseUrl = route === GRAPHQL ? apiUrl.replace(/\/v3$/, '') : apiUrl
    const reserve = reserves[limitOf(route)]
    let sentAtMs = Infinity
    async function send() {
      options?.assertHeld?.()
      sentAtMs = performance.now()
      const octokit = route.startsWith('GET ') ? reader : writer
      const response = await octokit
        .request(route, { ...params, baseUrl })
        .catch((error: unknown) => {
          if (error instanceof RequestError && error.response)
            reserve.record(parseResponse(error.response))
          throw error
        })
      reserve.record(parseResponse(response))
      return response
    }
    try {
      const response = await limitConcurrency(() => reserve.spend(send, options?.keepsReserve))
      if (route === GRAPHQL && pauseIfLimited(route, response)) throwIfPaused()
      const parsed = parseResponse(response)
      if (limitOf(route) === 'all') writeLimiter.recordQuota(parsed.quota)
      return parsed
    } catch (error) {
      if (error instanceof ReserveError) throw error
      const response = error instanceof RequestError ? error.response : undefined
      // Octokit throws a 304.
      if (response?.status === 304) return parseResponse(response)
      if (response) pauseIfLimited(route, response)
      throwIfPaused()
      const request = route.replaceAll(/\{(\w+)\}/g, (_, name: string) => String(params[name]))
      throw translateError(error, { request, fixes, tookMs: performance.now() - sentAtMs })
    }
  }
}

const responseHeaders = z.object({
  link: z.string().optional(),
  etag: z.string().optional(),
  date: z.string().default(''),
  'x-oauth-scopes': z.string().optional(),
  'x-ratelimit-limit': z.coerce.number().optional(),
  'x-ratelimit-remaining': z.coerce.number().default(0),
  'x-ratelimit-reset': z.coerce.number().default(0),
})

function parseResponse(response: RawResponse): ApiResponse {
  const { link, etag, date, ...headers } = responseHeaders.parse(response.headers)
  const lastPage = Number(link?.match(/[?&]page=(\d+)[^>]*>; rel="last"/)?.[1]) || null
  const serverTimeMs = Date.parse(date) || Date.now()
  const { 'x-ratelimit-limit': limit, 'x-ratelimit-remaining': remaining } = headers
  const resetsInMs = headers['x-ratelimit-reset'] * 1000 - serverTimeMs
  const quota = limit ? { limit, remaining, resetsInMs } : null
  const unchanged = response.status === 304
  const scopes = headers['x-oauth-scopes']?.split(/,\s*/)
  return { data: response.data, lastPage, unchanged, etag, serverTimeMs, quota, scopes }
}

// Octokit's throttling plugin is not used. It queues writes where the outbox must be told to come
// back later, and lets other requests go on during a limit. It also counts GraphQL reads as writes,
// has no hourly limit, and does not recognise a plain 429.

// GitHub's secondary limits: 900 points a minute at 5 a write, and 80 pieces of new content a
// minute or 500 an hour.
const WRITES_PER_MINUTE = 180
const POSTS_PER_WRITE = 80 / WRITES_PER_MINUTE
const POSTS_PER_HOUR = 500
const MINUTE_MS = 60_000
const HOUR_MS = 3_600_000
const DEFAULT_PAUSE_SECONDS = 60

/** The share of each secondary limit that low-priority writes may not use. */
const RESERVED_SHARE = 0.3
/** The same for the primary limit, which is ten times as large. */
const RESERVED_QUOTA_SHARE = 0.1

/** Keeps one credential's writes within GitHub's limits. */
export function makeWriteLimiter(writesPerMinute = WRITES_PER_MINUTE) {
  const writes = slidingWindow(writesPerMinute, MINUTE_MS)
  const posts = slidingWindow(Math.ceil(writesPerMinute * POSTS_PER_WRITE), MINUTE_MS)
  const hourly = slidingWindow(POSTS_PER_HOUR, HOUR_MS)
  let hasLimits = false
  let quotaLowUntil = 0

  return {
    /** Records the quota from a response. A server without rate limits reports none. */
    recordQuota(quota: Quota | null) {
      if (!quota) return
      hasLimits = true
      const isLow = quota.remaining < quota.limit * RESERVED_QUOTA_SHARE
      quotaLowUntil = isLow ? Date.now() + quota.resetsInMs : 0
    },

    /** Resolves when a request may be sent. Reads never wait. */
    async acquire(route: string, query: unknown, isLowPriority = false): Promise<void> {
      const isWrite =
        /^(POST|PATCH|PUT|DELETE) \/repos\//.test(route) || /^\s*mutation\b/.test(String(query))
      if (!isWrite) return
      const creates = route.startsWith('POST /repos/')
      const paced = creates && !route.endsWith('/reactions') ? [writes, posts] : [writes]
      const isHourly = creates && hasLimits
      const windows = isHourly ? [...paced, hourly] : paced
      if (isLowPriority) {
        const freeAt = windows.map((window) => window.freeAt(1 - RESERVED_SHARE))
        const untilMs = Math.max(quotaLowUntil, ...freeAt)
        if (untilMs > Date.now()) throw new Postponed(untilMs - Date.now())
      }
      if (isHourly && hourly.freeAt(1) > Date.now()) throw new RateLimitError(hourly.freeAt(1))
      const atMs = Math.max(Date.now(), ...paced.map((window) => window.freeAt(1)))
      for (const window of windows) window.add(atMs)
      if (atMs > Date.now()) await sleep(atMs - Date.now())
    },
  }
}

function slidingWindow(uses: number, periodMs: number) {
  let times: number[] = []
  return {
    /** A use that must wait is counted at the time when it is sent. */
    add(atMs: number) {
      times = times.filter((time) => time > Date.now() - periodMs)
      times.splice(times.findLastIndex((time) => time <= atMs) + 1, 0, atMs)
    },
    /** The time from which less than this share of the limit is used. It may be in the past. */
    freeAt: (share: number) => (times.at(-Math.ceil(uses * share)) ?? -Infinity) + periodMs,
  }
}

type RawResponse = { status: number; headers: unknown; data: unknown }

const limitHeaders = z.object({
  'retry-after': z.coerce.number().optional().catch(undefined),
  'x-ratelimit-remaining': z.string().optional(),
  'x-ratelimit-reset': z.coerce.number().catch(0),
})

const limitBody = z
  .object({
    message: z.string().default(''),
    errors: z.array(z.object({ type: z.string().optional() })).catch([]),
  })
  .catch({ message: '', errors: [] })

/** How long a response tells us to send nothing. Null if it is not about a rate limit. */
export function pauseSeconds(response: RawResponse, nowMs: number): number | null {
  const { status } = response
  const headers = limitHeaders.parse(response.headers)
  const { message, errors } = limitBody.parse(response.data)
  // GraphQL reports a rate limit with status 200, under either of two types.
  const isLimited =
    status === 429 ||
    errors.some(({ type }) => type === 'RATE_LIMITED' || type === 'RATE_LIMIT') ||
    (status === 403 && /\bsecondary rate\b/i.test(message))
  if (!isLimited && status !== 403) return null
  if (headers['retry-after'] !== undefined) return Math.max(headers['retry-after'], 1)
  if (headers['x-ratelimit-remaining'] === '0') {
    return Math.max(Math.ceil(headers['x-ratelimit-reset'] - nowMs / 1000), 0) + 1
  }
  return isLimited ? DEFAULT_PAUSE_SECONDS : null
}
