import { z } from 'zod'
import { Refusal } from './refusal.ts'

const MAX_REASON_CHARACTERS = 500
/** GitHub answers 502 or 504 to a request that has taken ten seconds. A proxy may do so sooner. */
const SLOW_MS = 5000

/** A request that was given up on while GitHub had it. A write may still take effect. */
export class TimedOut extends Error {}

const answered = z.object({
  status: z.int(),
  response: z.object({
    data: z
      .object({
        message: z.string(),
        errors: z
          .array(
            z.union([
              z.string(),
              z.object({ message: z.string() }).transform(({ message }) => message),
              z
                .object({ field: z.string(), code: z.string() })
                .transform(({ field, code }) => `${field} is ${code}`),
            ]),
          )
          .catch([]),
      })
      .catch({ message: 'no reason given', errors: [] }),
  }),
})

export type Remedies = Record<number, string>

/** A new error, with no `cause`: Octokit's own carries the whole request and response. */
export function explainFailure(
  error: unknown,
  request: string,
  remedies: Remedies,
  tookMs: number,
): Error {
  const answer = answered.safeParse(error).data
  const Failure = tookMs >= SLOW_MS || answer?.status === 504 ? TimedOut : Error
  if (!answer) {
    const reason = error instanceof Error ? error.message : 'no reason given'
    return new Failure(`GitHub did not answer ${request}: ${reason}`)
  }
  const { status, response } = answer
  const { message, errors } = response.data
  const reason = [message, ...errors].join(': ').slice(0, MAX_REASON_CHARACTERS)
  // "Submitted too quickly" is a rate limit that GitHub reports as a validation failure.
  if (status >= 500 || status === 408 || /submitted too quickly/.test(reason)) {
    return new Failure(`GitHub failed at ${request} (${status}, ${reason}).`)
  }
  return new Refusal(
    status,
    `GitHub refused ${request} (${status}, ${reason}). ${remedies[status] ?? ''}`.trim(),
  )
}
