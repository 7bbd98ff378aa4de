// The conditions that limit a list to what its caller may see.
import { and, inArray, sql, type SQL } from 'drizzle-orm'
import { decisions, tickets, triggers } from '../schema/index.ts'
import type { TokenHolder } from '../tokens.ts'

export const visibleTickets = ({ repositories }: TokenHolder) =>
  repositories ? inArray(tickets.repository, repositories) : undefined

/** For a JSON array of repositories: it is not empty, and the caller may see all of them. */
export const allVisible = ({ repositories }: TokenHolder, named: SQL) =>
  repositories
    ? sql`(${named} <> '[]' and ${named} <@ ${JSON.stringify(repositories)}::jsonb)`
    : undefined

/** Of a private chat, a limited caller sees their own messages and those that led to work or wait for a person. */
export const visibleDecisions = (caller: TokenHolder) =>
  caller.repositories
    ? and(
        allVisible(caller, sql`(${decisions.reading} -> 'repositories')`),
        sql`(${triggers.place} -> 'private' is null
          or ${triggers.sender} ->> 'id' = ${caller.sender.id}
          or ${decisions.ticketId} is not null or ${decisions.proposal} is not null
          or ${decisions.outcome} in ('failed', 'unauthorised', 'maybe-handled'))`,
      )
    : undefined

/**
 * One page of the visible Decisions that `query` finds. For a limited caller it runs once per
 * repository, so that the index finds a quiet repository's rows without scanning the others.
 */
export async function newestVisible<Row extends { trigger: { seq: number } }>(
  caller: TokenHolder,
  limit: number,
  query: (visible: SQL | undefined) => Promise<Row[]>,
): Promise<Row[]> {
  const parts = caller.repositories?.map((name) =>
    and(sql`${decisions.reading} #>> '{repositories,0}' = ${name}`, visibleDecisions(caller)),
  ) ?? [undefined]
  const rows = (await Promise.all(parts.map(query))).flat()
  return rows.toSorted((a, b) => b.trigger.seq - a.trigger.seq).slice(0, limit)
}
