import type { TicketDiff } from '@remit/api'
import { only, statusOf, tables, type Reader } from '@remit/core/store'
import { and, eq, inArray, isNotNull } from 'drizzle-orm'

const { checkpoints, publications, tickets } = tables

export async function showDiff(reader: Reader, id: number): Promise<TicketDiff> {
  // The occasion is read first, so that it can never name a later state than the patch shows.
  const ticket = only(await reader.db.select().from(tickets).where(eq(tickets.id, id)))
  const { occasion } = await statusOf(reader, ticket)
  return { occasion, ...(await readChanges(reader, id)) }
}

async function readChanges({ db }: Reader, id: number): Promise<Omit<TicketDiff, 'occasion'>> {
  const [saved] = await db
    .select({
      patch: checkpoints.patch,
      refusedPatch: checkpoints.refusedPatch,
      head: checkpoints.head,
      wasAhead: isNotNull(checkpoints.bundle).mapWith(Boolean),
      refusal: tickets.refusal,
    })
    .from(checkpoints)
    .innerJoin(tickets, eq(tickets.id, checkpoints.ticketId))
    .where(eq(checkpoints.ticketId, id))
  const refused = saved?.refusal ?? []
  // While a refusal stands, an approval is of the refused commits, whatever the agent has done since.
  const shown = (saved?.refusal && saved.refusedPatch) ?? saved?.patch
  if (!saved || !shown) return { patch: '', truncated: false, unpublished: false, refused }

  const { text, truncated, uncommitted } = shown
  const pushesOfHead = await db.$count(
    publications,
    and(
      eq(publications.ticketId, id),
      eq(publications.commit, saved.head),
      inArray(publications.state, ['published', 'late']),
    ),
  )
  const secretPaths = refused.flatMap((each) => (each.kind === 'secret' && each.path) || [])
  return {
    patch: withoutFiles(text, secretPaths),
    truncated,
    unpublished: refused.length > 0 || uncommitted || (saved.wasAhead && pushesOfHead === 0),
    refused,
  }
}

/** A path that git had to quote cannot be told from the others, so all such files go too. */
function withoutFiles(patch: string, paths: string[]): string {
  const isWithheld = (heading = '') =>
    paths.some((path) => heading.endsWith(` b/${path}`) || heading.endsWith('"'))
  return patch
    .split(/(?<=\n)(?=diff --git )/)
    .filter((file) => !isWithheld(file.split('\n', 1)[0]))
    .join('')
}
