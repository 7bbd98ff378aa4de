import { and, desc, eq, inArray, lt, sql } from 'drizzle-orm'
import { decided, toDecided, type Decided } from './decisions.ts'
import { decisions, inbox, tickets, triggers } from '../schema/index.ts'
import type { Reader } from '../store.ts'
import type { StoredTrigger } from './triggers.ts'

/** The live Tickets, in these repositories, that have had input from a Conversation. */
export const ticketsOfConversation = (
  { db }: Reader,
  conversation: string,
  repositories: string[],
) =>
  db
    .select()
    .from(tickets)
    .where(
      and(
        sql`${tickets.state} <> 'ended'`,
        inArray(tickets.repository, repositories),
        sql`exists (select from ${inbox} i
          where i.ticket_id = ${tickets.id} and i.place ->> 'conversation' = ${conversation})`,
      ),
    )
    .orderBy(tickets.id)

/** Where a Ticket is followed outside this Source: its first Place in each Conversation. */
export async function placesBeyond({ db }: Reader, ticketId: number, source: string) {
  const entries = await db
    .select({ place: inbox.place })
    .from(inbox)
    .where(and(eq(inbox.ticketId, ticketId), sql`${inbox.place} ->> 'source' <> ${source}`))
    .orderBy(desc(inbox.position))
  return [...new Map(entries.map(({ place }) => [place.conversation, place])).values()]
}

/** Whether a request in this Conversation still waits for the judge. */
export const isJudgingRequest = async ({ db }: Reader, conversation: string) =>
  (await db.$count(
    decisions,
    and(
      eq(decisions.conversation, conversation),
      eq(decisions.route, 'request'),
      sql`${decisions.outcome} = 'judging'`,
    ),
  )) > 0

/** The last request, if any, that a Trigger's sender made before it in its Conversation. */
export async function latestRequest(
  reader: Reader,
  { seq, place, sender }: StoredTrigger,
): Promise<Decided[]> {
  const rows = await decided(reader)
    .where(
      and(
        eq(decisions.conversation, place.conversation),
        eq(decisions.route, 'request'),
        lt(decisions.seq, seq),
        sql`${triggers.sender} ->> 'id' = ${sender.id}`,
      ),
    )
    .orderBy(desc(decisions.seq))
    .limit(1)
  return rows.map(toDecided)
}

const about = (messageId: string) => sql`${triggers.body} ->> 'messageId' = ${messageId}`

/** What has become of a message, in each of its versions. */
export const decisionsOnMessage = ({ db }: Reader, messageId: string) =>
  db
    .select({
      seq: decisions.seq,
      outcome: decisions.outcome,
      triggerId: triggers.id,
      sender: triggers.sender,
      ticketId: decisions.ticketId,
    })
    .from(decisions)
    .innerJoin(triggers, eq(triggers.seq, decisions.seq))
    .where(and(about(messageId), sql`${triggers.body} ->> 'kind' = 'message'`))
