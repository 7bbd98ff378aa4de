import { z } from 'zod'

const line = (max: number) =>
  z
    .string()
    .transform((text) => text.replaceAll(/\s+/g, ' ').trim().slice(0, max))
    .pipe(z.string().min(1))

const list = z
  .array(z.string().min(1).max(500))
  .max(100)
  .nullish()
  .transform((items) => items ?? [])

const cited = { message: z.string(), evidence: list, reason: line(500) }

/** Anything else that the model says, such as an actor or a budget, is dropped unread. */
const rulingSchema = z.discriminatedUnion('action', [
  z.object({
    action: z.literal('open'),
    ...cited,
    repository: z.string().toLowerCase(),
    profile: z.string(),
    title: line(100),
    paths: list,
    exclude: list,
  }),
  z.object({ action: z.enum(['ask', 'decline']), ...cited, text: line(1000) }),
])

export type Ruling = z.output<typeof rulingSchema>

/** What the judge was shown, and so all that it may name. */
export interface Choices {
  messages: string[]
  repositories: string[]
  profiles: string[]
}

export class VerdictError extends Error {
  override name = 'VerdictError'
}

/** The judge's rulings. One fault anywhere voids them all, with a `VerdictError`. */
export function parseVerdict(output: string, choices: Choices): Ruling[] {
  const parsed = z.object({ decisions: z.array(rulingSchema) }).safeParse(parseJson(output))
  if (!parsed.success) throw new VerdictError(z.prettifyError(parsed.error))
  const rulings = parsed.data.decisions

  const unsettled = new Set(choices.messages)
  for (const ruling of rulings) {
    for (const id of new Set([ruling.message, ...ruling.evidence])) {
      if (!unsettled.delete(id)) throw new VerdictError(`Message ${id} is unknown, or cited twice.`)
    }
    if (ruling.action !== 'open') continue
    requireShown('repository', ruling.repository, choices.repositories)
    requireShown('Profile', ruling.profile, choices.profiles)
  }
  if (unsettled.size > 0) throw new VerdictError(`No decision on ${[...unsettled].join(', ')}.`)
  return rulings
}

function requireShown(what: string, name: string, shown: string[]): void {
  if (!shown.includes(name)) throw new VerdictError(`The ${what} ${name} was not on offer.`)
}

function parseJson(output: string): unknown {
  try {
    return JSON.parse(output)
  } catch {
    throw new VerdictError('The answer is not JSON.')
  }
}
