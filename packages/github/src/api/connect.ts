import { randomUUID } from 'node:crypto'
import { retry } from '@octokit/plugin-retry'
import { throttling } from '@octokit/plugin-throttling'
import { Octokit } from '@octokit/rest'
import Bottleneck from 'bottleneck'
import { z } from 'zod'
import { explainFailure, type Remedies } from './explain-failure.ts'

const TIMEOUT_MS = 15_000
// GitHub's secondary limits: 900 points a minute at 5 a write, and 80 new comments or pull requests.
const WRITES_PER_MINUTE = 180
const POSTS_PER_MINUTE = 80
const DEFAULT_PAUSE_SECONDS = 60

export type Parameters = Record<string, unknown>

export interface Answer {
  data: unknown
  /** The number of a list's last page, when that is a later one than this. */
  lastPage: number | null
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
  const limited = () =>
    new Error(`GitHub's rate limit is reached until ${new Date(pausedUntil).toISOString()}.`)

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
    if (paused()) throw limited()
    try {
      // A write that failed may have happened all the same, so only a read is repeated here.
      const request = route.startsWith('GET ') ? {} : { retries: 0 }
      const { data, headers } = await octokit.request(route, { ...parameters, request })
      const lastPage = headers.link?.match(/[?&]page=(\d+)[^>]*>; rel="last"/)?.[1]
      return { data, lastPage: lastPage ? Number(lastPage) : null }
    } catch (error) {
      const seconds = otherLimit.safeParse(error).data
      if (seconds !== undefined && !paused()) pause(seconds)
      if (paused()) throw limited()
      const request = route.replaceAll(/\{(\w+)\}/g, (_, name: string) => String(parameters[name]))
      throw explainFailure(error, request, remedies)
    }
  }
}
