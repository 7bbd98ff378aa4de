import { z } from 'zod'
import { section } from './section.ts'

const days = (fallback: number) => z.int().positive().max(36_500).default(fallback)

export const retentionSchema = section({
  idleDays: days(30).describe('A Ticket that has waited this long with no change ends.'),
  logDays: days(90).describe("How long an ended Ticket's session log and saved work are kept."),
  chatterDays: days(30).describe('How long a Trigger that led to nothing is kept.'),
  mirrorDays: days(30).describe(
    "How long a worker keeps a repository's mirror, or an image, after using it.",
  ),
})

export type Retention = z.output<typeof retentionSchema>
