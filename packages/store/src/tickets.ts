// Reads and updates a Ticket and its inbox, and posts its notices.
import {
  isResult,
  offeredCommands,
  passableFinding,
  stateTokenOf,
  type Notice,
  type Place,
  type TicketStatus,
} from '@remit/core'
import { and, between, desc, eq, gt, inArray, isNull, max, sql } from 'drizzle-orm'
import { only, type Db, type Tx } from './db.ts'
import { currentMandate } from './mandates.ts'
import { postNotice } from './outbox.ts'
import { decisions, inbox, outbox, tickets, triggers, upkeep } from './schema/index.ts'

export type Ticket = typeof tickets.$inferSelect

const MAX_OVERLAPS_SHOWN = 3

const select = ({ db }: Db, id: number) => db.select().from(tickets).where(eq(tickets.id, id))

export const getTicket = async (store: Db, id: number) => only(await select(store, id))

export const findTicket = async (store: Db, id: number) => (await select(store, id)).at(0)

/** Call this before any change to a Ticket, to lock its row and read its current values. */
export const lockTicket = async (tx: Tx, id: number): Promise<Ticket> =>
  only(await select(tx, id).for('no key update'))

/** Only `life-cycle.ts` and a restore change the state. */
export const updateTicket = async (
  { db }: Tx,
  { id }: Ticket,
  changes: Partial<Omit<Ticket, 'status' | 'state' | 'changedAt'>>,
): Promise<Ticket> =>
  only(await db.update(tickets).set(changes).where(eq(tickets.id, id)).returning())

/** The repositories that have had a Ticket, with the latest first. */
export async function usedRepositories({ db }: Db): Promise<string[]> {
  const { repository, id } = tickets
  const rows = await db
    .select({ repository })
    .from(tickets)
    .groupBy(repository)
    .orderBy(desc(max(id)))
  return rows.map((row) => row.repository)
}

export async function statusOf(store: Db, ticket: Ticket): Promise<TicketStatus> {
  const { id, repository, title, status, spent, pullRequest } = ticket
  const { id: mandateId, profile, budget } = await currentMandate(store, id)
  const occasion = stateTokenOf(ticket, mandateId)
  const found = passableFinding(ticket.refusal)
  const finding = found ? { path: found.path, line: found.line } : undefined
  const overlaps = await overlapsShown(store, ticket)
  return {
    id,
    repository,
    title,
    occasion,
    status,
    profile,
    spent,
    heldMicros: ticket.held.costMicros,
    budget,
    pullRequest,
    commands: offeredCommands(ticket),
    finding,
    overlaps,
  }
}

async function overlapsShown({ db }: Db, { id, state, pullRequest }: Ticket) {
  if (state === 'ended' || !pullRequest) return undefined
  const [row] = await db.select().from(upkeep).where(eq(upkeep.ticketId, id))
  // Integer keys are listed in ascending order, so the oldest Ticket is first.
  const all = Object.values(row?.overlaps ?? {})
  if (all.length === 0) return undefined
  return { first: all.slice(0, MAX_OVERLAPS_SHOWN), hasMore: all.length > MAX_OVERLAPS_SHOWN }
}

export async function postStatus(tx: Tx, ticket: Ticket): Promise<void> {
  await postNotice(tx, {
    key: `status:${ticket.branch}`,
    ticketId: ticket.id,
    place: ticket.origin,
    language: ticket.language,
    notice: { type: 'status', ticket: await statusOf(tx, ticket) },
  })
}

/** Posts a notice from a Ticket to each of these Places. */
export async function notify(tx: Tx, ticket: Ticket, places: Place[], notice: Notice) {
  if (!ticket.firstResultAt && isResult(notice)) {
    await updateTicket(tx, ticket, { firstResultAt: new Date() })
  }
  for (const place of places) {
    await postNotice(tx, { ticketId: ticket.id, language: ticket.language, place, notice })
  }
}

export type InboxEntry = typeof inbox.$inferSelect

export const inboxAfter = ({ db }: Db, ticketId: number, position: number) =>
  db
    .select()
    .from(inbox)
    .where(and(eq(inbox.ticketId, ticketId), gt(inbox.position, position)))
    .orderBy(inbox.position)

/**
 * Where to reply to the input up to `through`: the latest unanswered Place in each Thread, or the
 * Place of the last input if all are answered.
 */
export async function replyPlaces({ db }: Db, ticket: Ticket, through: number): Promise<Place[]> {
  const from = Math.min(ticket.inboxAnswered + 1, through)
  const entries = await db
    .select({ place: inbox.place })
    .from(inbox)
    .where(and(eq(inbox.ticketId, ticket.id), between(inbox.position, from, through)))
    .orderBy(inbox.position)
  return [...new Map(entries.map(({ place }) => [place.thread, place])).values()]
}

/** Where a Ticket is followed outside this Source: its first Place in each Conversation. */
export async function placesOutsideSource({ db }: Db, ticketId: number, source: string) {
  const entries = await db
    .select({ place: inbox.place })
    .from(inbox)
    .where(and(eq(inbox.ticketId, ticketId), sql`${inbox.place} ->> 'source' <> ${source}`))
    .orderBy(desc(inbox.position))
  return [...new Map(entries.map(({ place }) => [place.conversation, place])).values()]
}

const isQuestionOf = (ticketId: number) =>
  and(eq(outbox.ticketId, ticketId), sql`${outbox.notice} ->> 'type' = 'question'`)

/** The last question that a Ticket's agent asked, and when. */
export async function lastQuestion({ db }: Db, ticketId: number) {
  const [last] = await db
    .select({ notice: outbox.notice, at: outbox.dueAt })
    .from(outbox)
    .where(isQuestionOf(ticketId))
    .orderBy(desc(outbox.id))
    .limit(1)
  return last?.notice.type === 'question' ? { asked: last.notice.asked, at: last.at } : null
}

/** The fingerprints of the set-aside work that a Ticket's notices have named. */
export async function reportedSetAside({ db }: Db, ticketId: number): Promise<Set<string>> {
  const rows = await db
    .select({ notice: outbox.notice })
    .from(outbox)
    .where(and(eq(outbox.ticketId, ticketId), sql`${outbox.notice} ->> 'type' = 'set-aside'`))
  const work = rows.flatMap(({ notice }) => (notice.type === 'set-aside' ? notice.work : []))
  return new Set(work.map(({ fingerprint }) => fingerprint))
}

/** Whether the agent has asked a question and has had no input since. It may still be running. */
export async function awaitsAnswer({ db }: Db, { id, status }: Ticket): Promise<boolean> {
  if (status.state === 'waiting' && status.waitingFor === 'answer') return true
  const lastInput = sql`(select max(created_at) from ${inbox} where ticket_id = ${id})`
  const questions = and(isQuestionOf(id), gt(outbox.dueAt, lastInput))
  return status.state !== 'ended' && (await db.$count(outbox, questions)) > 0
}

/**
 * Sends teammates' unanswered follow-ups, up to an inbox position, back to the judge, each only
 * once. False if there are none. The original request and bots' messages are never sent back.
 */
export async function handBack(tx: Tx, ticket: Ticket, through: number) {
  const unanswered = tx.db
    .select({ seq: triggers.seq })
    .from(inbox)
    .innerJoin(triggers, eq(triggers.id, inbox.triggerId))
    .where(
      and(
        eq(inbox.ticketId, ticket.id),
        between(inbox.position, ticket.inboxAnswered + 1, through),
      ),
    )
  const handed = await tx.db
    .update(decisions)
    .set({ outcome: 'judging', ticketId: ticket.id, handBack: { ticket: ticket.id } })
    .where(
      and(
        inArray(decisions.seq, unanswered),
        eq(decisions.outcome, 'delivered'),
        isNull(decisions.handBack),
        sql`${decisions.reading} ->> 'standing' = 'authorised'`,
      ),
    )
    .returning({ conversation: decisions.conversation })
  if (handed.length === 0) return false
  for (const { conversation } of handed) tx.due('eval', conversation)
  await updateTicket(tx, ticket, { inboxAnswered: through })
  return true
}
