import {
  findTicket,
  inboxAfter,
  mandateChain,
  runsOf,
  tables,
  type Reader,
  type Ticket,
} from '@remit/core/store'
import { desc, eq, sql } from 'drizzle-orm'
import { effortOf } from './ticket-effort.ts'

const { tickets, publications } = tables

export type TicketSummary = ReturnType<typeof summarise>
export type TicketDetail = NonNullable<Awaited<ReturnType<typeof showTicket>>>

const summarise = (ticket: Ticket) => ({
  id: ticket.id,
  repository: ticket.repository,
  title: ticket.title,
  ...ticket.status,
  url: ticket.origin.url,
  pullRequest: ticket.pullRequest,
  linkedTo: ticket.linkedTo,
  trial: ticket.trial,
  spent: ticket.spent,
  createdAt: ticket.createdAt.toISOString(),
  changedAt: ticket.changedAt.toISOString(),
})

export const listTickets = async ({ db }: Reader, limit: number) =>
  (await db.select().from(tickets).orderBy(desc(tickets.id)).limit(limit)).map(summarise)

/** Its lists are oldest first. */
export async function showTicket(reader: Reader, id: number) {
  const { commit, branch, summary, verification, state } = publications
  const [ticket, mandates, runs, inbox, published] = await Promise.all([
    findTicket(reader, id),
    mandateChain(reader, id),
    runsOf(reader, id),
    inboxAfter(reader, id, 0),
    reader.db
      .select({ commit, branch, summary, verification, state })
      .from(publications)
      .where(eq(publications.ticketId, id))
      .orderBy(publications.id),
  ])
  if (!ticket) return null
  return {
    ...summarise(ticket),
    ...(await effortOf(reader, ticket, runs)),
    mandates: mandates.toReversed().map(({ actor, grantKey: _, createdAt, ...mandate }) => ({
      ...mandate,
      actor: actor.sender.name,
      createdAt: createdAt.toISOString(),
    })),
    runs: runs.toReversed().map((run) => ({
      id: run.id,
      mandateId: run.mandateId,
      worker: run.worker,
      startedAt: run.startedAt.toISOString(),
      endedAt: run.endedAt?.toISOString() ?? null,
      stopReason: run.stopReason,
    })),
    inbox: inbox.map(({ position, input, place }) => ({
      position,
      kind: input.kind,
      author: input.author,
      text: 'text' in input ? input.text : null,
      url: place.url,
      read: position <= ticket.inboxRead,
    })),
    publications: published,
    lastAnswer: await lastAnswerOf(reader, id),
  }
}

/** For a Ticket that a schedule or a failed check opened, this is the only place to read it. */
async function lastAnswerOf({ db }: Reader, ticketId: number): Promise<string | null> {
  const { outbox } = tables
  const [last] = await db
    .select({ text: sql<string>`${outbox.notice} ->> 'text'` })
    .from(outbox)
    .where(sql`${outbox.thread} = (select origin ->> 'thread' from ${tickets} where id = ${ticketId})
      and ${outbox.ticketId} = ${ticketId} and ${outbox.notice} ->> 'type' in ('answer', 'question')`)
    .orderBy(desc(outbox.id))
    .limit(1)
  return last?.text ?? null
}
