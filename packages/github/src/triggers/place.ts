import type { Place } from '@remit/core'
import { z } from 'zod'
import type { Repository } from '../api/objects.ts'

export const SOURCE_NAME = 'github'

const subjectSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('body'),
    /** Set when an edit changed something else, so that the text may be another editor's. */
    keptNodeId: z.string().optional(),
  }),
  z.object({ kind: z.literal('label') }),
  z.object({ kind: z.literal('comment'), id: z.string() }),
  z.object({ kind: z.literal('review'), id: z.string() }),
  z.object({
    kind: z.literal('inline-comment'),
    id: z.string(),
    /** The first comment of its inline thread, which is the only one that takes replies. */
    rootId: z.string(),
  }),
])

const addressSchema = z.object({ repository: z.string(), number: z.int(), subject: subjectSchema })

/** The piece of an issue or pull request that a Place points at. */
export type Subject = z.output<typeof subjectSchema>
export type Address = z.output<typeof addressSchema>

export const addressOf = (place: Place): Address => addressSchema.parse(place.address)

export interface Thread {
  repository: Repository
  number: number
  isPullRequest: boolean
}

export const threadKey = (repositoryId: string, number: number) =>
  `${SOURCE_NAME}:${repositoryId}#${number}`

export const repositoryIdOf = ({ thread }: Place) => /^\w+:(\d+)/.exec(thread)?.[1]

export function placeIn(thread: Thread, subject: Subject, url: string): Place {
  const { repository, number, isPullRequest } = thread
  const key = threadKey(repository.id, number)
  return {
    source: SOURCE_NAME,
    conversation: key,
    thread: key,
    pullRequest: isPullRequest ? number : null,
    url,
    address: { repository: repository.full_name.toLowerCase(), number, subject } satisfies Address,
  }
}
