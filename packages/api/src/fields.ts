import { z } from 'zod'

export const instant = z.iso.datetime({ offset: true })

/** A number as a path or a query carries it. */
export const whole = (error?: string) => z.coerce.number<number | string>(error).int().nonnegative()

export const limit = whole().min(1).max(10_000).default(50)

/** Postgres holds no NUL, so none can be searched for. */
export const word = z
  .string()
  .max(2000)
  .refine((text) => !text.includes('\0'), 'It may not hold a NUL.')

export const page = z.object({
  limit,
  before: whole().optional().describe('The number of the last row of the page before.'),
})

export const numbered = (noun: string) =>
  z.object({ id: whole(`A ${noun} is named by its number.`) })

export const messageText = z.string().trim().min(1, 'Say something.').max(100_000)

export const idempotencyKey = word
  .min(1)
  .optional()
  .describe('A call that repeats an earlier one of yours, with the same key, takes effect once.')

/** Makes an action on a Ticket apply only to the state that was shown, and once. */
export const guards = z.object({
  occasion: word
    .optional()
    .describe('As the Ticket or item showed it. If that has moved on since, the answer is 409.'),
  idempotencyKey,
})

export type Guards = z.output<typeof guards>

/** What came of an action, in words for whoever took it. */
export const done = z.object({ message: z.string(), ticketId: z.int().nullable() })

export type Done = z.output<typeof done>
