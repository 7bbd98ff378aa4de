import { hash } from 'node:crypto'
import type { IncomingHttpHeaders } from 'node:http'
import type { Answer } from './routes/call.ts'
import { nowMs, type State } from './state.ts'

/** Adds the date, an ETag and the rate limit. What the caller has already is a 304, and free. */
export function finishAnswer(state: State, request: IncomingHttpHeaders, answer: Answer): Answer {
  const { status = 200, body } = answer
  const etag = `W/"${hash('sha256', JSON.stringify(body) ?? '')}"`
  const unchanged = status === 200 && request['if-none-match'] === etag
  const { quota } = state
  if (quota && !unchanged) quota.remaining = Math.max(0, quota.remaining - 1)
  const headers = {
    date: new Date(nowMs(state)).toUTCString(),
    ...(status === 200 && { etag }),
    ...(quota && {
      'x-ratelimit-limit': String(quota.limit),
      'x-ratelimit-remaining': String(quota.remaining),
      'x-ratelimit-reset': String(Math.ceil(quota.resetsAtMs / 1000)),
    }),
    ...answer.headers,
  }
  return unchanged ? { status: 304, headers } : { status, headers, body }
}
