import { z } from 'zod'
import { section } from './section.ts'

const seconds = z.number().nonnegative().max(86_400)

export const judgeSchema = section({
  model: z.string().min(1).optional(),
  quietSeconds: seconds.default(30).describe('Candidates are judged after this much silence.'),
  maxWaitSeconds: seconds.default(180).describe('Or when the oldest has waited this long.'),
  batchSize: z.int().min(1).max(50).default(20).describe('Or when there are this many.'),
  dailyCost: z.number().positive().max(1e6).default(5).describe('Dollars in a UTC day.'),
})
