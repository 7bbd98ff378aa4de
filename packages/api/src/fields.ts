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

/** What came of an action, in words for whoever took it. */
export const done = z.object({ message: z.string(), ticketId: z.int().nullable() })

export type Done = z.output<typeof done>
