import { z } from 'zod'

const DEFAULT_PAUSE_SECONDS = 60

const response = z.object({
  status: z.int(),
  headers: z.object({
    'retry-after': z.coerce.number().optional().catch(undefined),
    'x-ratelimit-remaining': z.string().optional(),
    'x-ratelimit-reset': z.coerce.number().catch(0),
  }),
  data: z
    .object({
      message: z.string().default(''),
      errors: z.array(z.object({ type: z.string().optional() })).catch([]),
    })
    .catch({ message: '', errors: [] }),
})

/** For how long a response tells us to send nothing, or null if it tells of no rate limit. */
export function pauseSeconds(given: unknown, nowMs: number): number | null {
  const parsed = response.safeParse(given).data
  if (!parsed) return null
  const { status, headers, data } = parsed
  // GraphQL says it with a 200.
  const isSaid =
    status === 429 ||
    data.errors.some(({ type }) => type === 'RATE_LIMITED') ||
    (status === 403 && /\bsecondary rate\b/i.test(data.message))
  if (!isSaid && status !== 403) return null
  if (headers['retry-after'] !== undefined) return Math.max(headers['retry-after'], 1)
  if (headers['x-ratelimit-remaining'] === '0') {
    return Math.max(Math.ceil(headers['x-ratelimit-reset'] - nowMs / 1000), 0) + 1
  }
  return isSaid ? DEFAULT_PAUSE_SECONDS : null
}
