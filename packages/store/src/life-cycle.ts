// Every change of a Ticket's state, from its creation to its end. `nextState` has the rules.
import {
  awaitedSibling,
  branchName,
  firstState,
  openWait,
  reviewWait,
  inputsSinceLastPerson,
  languageOf,
  msUntilRetry,
  needsPerson,
  nextState,
  outageOf,
  stateName,
  WAITS_FOR_PERSON,
  type EndedBy,
  type Input,
  type Outage,
  type Part,
  type Place,
  type SiblingWait,
  type StopReason,
  type TicketEvent,
  type Trigger,
  type Unsaved,
} from '@remit/core'
import { and, desc, eq, isNull, sql } from 'drizzle-orm'
import { only, TICKET_CHANNEL, type Db, type Store, type Tx } from './db.ts'
import { currentMandate, grantMandate, type MandateTerms } from './mandates.ts'
import { outageKey } from './outages.ts'
import { postNotice } from './outbox.ts'
import { openPlan } from './plans.ts'
import {
  charges,
  checkpoints,
  inbox,
  outbox,
  publications,
  runs,
  subscriptions,
  tickets,
  uploads,
} from './schema/index.ts'
import { lockWaiters } from './siblings.ts'
import { subscribeToRequest } from './subscriptions.ts'
import {
  inboxAfter,
  lockTicket,
  notify,
  postStatus,
  replyPlaces,
  updateTicket,
  type Ticket,
} from './tickets.ts'
import type { StoredTrigger } from './triggers.ts'
import { scheduleUpkeep } from './upkeep.ts'

interface NewTicket {
  repository: string
  title: string
  /** The Trigger that asks for the work. The caller holds its Conversation's lock. */
  trigger: StoredTrigger
  /** The Trigger that grants the work, if it is another one, such as the start of a proposal. */
  grantedBy?: Trigger
  linkedTo?: number
  part?: Part
  wait?: SiblingWait
  branchPrefix?: string
  terms: MandateTerms
  input: Input
}

export async function createTicket(tx: Tx, opening: NewTicket): Promise<Ticket> {
  const { repository, title, trigger, grantedBy = trigger, linkedTo, part, terms, input } = opening
  const { place } = trigger
  const { wait } = opening
  const sibling = wait && (await lockTicket(tx, wait.ticketId))
  const created = only(
    await tx.db
      .insert(tickets)
      .values({
        repository,
        title,
        language: languageOf(terms.request),
        origin: place,
        linkedTo,
        part,
        wait,
        status: firstState(wait),
        branch: branchName(place.private ? '' : title, opening.branchPrefix),
        spent: { costMicros: 0, tokens: 0, activeMs: 0 },
      })
      .returning(),
  )
  tx.due('run', created.id)
  await grantMandate(tx, created, grantedBy, terms, null)
  const ticket = await appendInput(tx, created, { triggerId: trigger.id, place, input })
  await subscribeToRequest(tx, ticket, trigger, part)
  await postStatus(tx, ticket)
  if (sibling) await updateWaiters(tx, sibling)
  return ticket
}

/** Adds to a locked Ticket's inbox, and wakes the Ticket unless it is held. */
export async function appendInput(
  tx: Tx,
  ticket: Ticket,
  entry: { triggerId: string | null; place: Place; input: Input },
): Promise<Ticket> {
  const position = ticket.inboxEnd + 1
  const place =
    (entry.place.backChannel && (await waitingPlace(tx, ticket, entry.place))) || entry.place
  await tx.db.insert(inbox).values({ ticketId: ticket.id, position, ...entry, place })
  if (ticket.state === 'running') await hintWorker(tx, ticket)
  return moveTicket(tx, await updateTicket(tx, ticket, { inboxEnd: position }), { type: 'input' })
}

/**
 * Where the Ticket posted the question, plan or refusal that it waits on, preferably not `here`. The
 * reply goes there, even if the answer came through a back channel.
 */
async function waitingPlace({ db }: Db, { id, status }: Ticket, here: Place) {
  if (
    status.state !== 'waiting' ||
    !['answer', 'plan', 'scope', 'unpublished'].includes(status.waitingFor)
  )
    return null
  const [last] = await db
    .select({ place: outbox.place })
    .from(outbox)
    .where(
      and(
        eq(outbox.ticketId, id),
        sql`${outbox.notice} ->> 'type' in ('question', 'plan', 'halted')`,
      ),
    )
    .orderBy(desc(outbox.dueAt), eq(outbox.thread, here.thread))
    .limit(1)
  return last?.place
}

export const startTicket = (tx: Tx, ticket: Ticket) => moveTicket(tx, ticket, { type: 'leased' })

export const resumeTicket = (tx: Tx, ticket: Ticket) =>
  moveTicket(tx, ticket, { type: 'continue', sibling: openWait(ticket) })

/** Starts the Tickets that have waited for this locked one, or tells people why they cannot start. */
export async function updateWaiters(tx: Tx, sibling: Ticket): Promise<void> {
  for (const before of await lockWaiters(tx, sibling.id)) {
    if (!before.wait) continue
    const wait = reviewWait(before.wait, sibling)
    // It is written even if it is the same, so that the Ticket does not expire before its sibling.
    const ticket = await updateTicket(tx, before, { wait })
    const { problem, endedBy } = wait
    if (!awaitedSibling(ticket.status) || (!endedBy && problem === before.wait.problem)) continue
    await resumeTicket(tx, ticket)
    if (!problem) continue
    const notice = {
      type: 'sibling-stuck',
      ticketId: ticket.id,
      sibling: { ...wait, problem },
    } as const
    await notify(tx, ticket, [ticket.origin], notice)
  }
}

export const endOutage = (tx: Tx, ticket: Ticket) =>
  moveTicket(tx, ticket, { type: 'model-answered' })

/** Stops a locked Ticket and its live Run. `at` is when the stop was written. */
export async function stopTicket(tx: Tx, ticket: Ticket, by: string, at?: string) {
  const reason: StopReason = { kind: 'stopped', by }
  await moveTicket(tx, ticket, { type: 'stop', at })
  await interruptRun(tx, ticket, reason)
  return reason
}

/** Moves a locked Ticket on after its Run has ended, and tells people if they must act. */
export async function moveAfterRun(tx: Tx, before: Ticket, runId: number, reason: StopReason) {
  const unread = before.inboxEnd - before.inboxRead
  const ticket = await moveTicket(tx, before, {
    type: 'run-ended',
    reason,
    unread: unread > 0,
    hasPullRequest: before.pullRequest !== null,
    hasPlan: (await openPlan(tx, before.id)) !== null,
  })
  const outage = outageOf(ticket.status)
  if (ticket.state === 'queued') tx.due('run', ticket.id, outage && msUntilRetry(outage))
  if (outage) await announceOutage(tx, ticket, outage)
  // A Run that got no answer has done no work.
  if (outage && outageOf(before.status)) return
  // The Run is from a backup, and may have finished where that came from.
  if (ticket.status.state === 'waiting' && ticket.status.byRestore) return
  if (ticket.state === 'waiting' && ticket.pullRequest?.own) await scheduleUpkeep(tx, ticket.id)
  if (ticket.state === 'ended') await notifyUnanswered(tx, ticket)
  const unsaved = ticket.state === 'ended' ? [] : await unsavedWork(tx, ticket)
  const places = () => replyPlaces(tx, ticket, ticket.inboxEnd)
  if (ticket.state === 'waiting' && needsPerson(reason)) {
    const { spent } = ticket
    await notify(tx, ticket, await places(), { type: 'halted', reason, spent, unread, unsaved })
  } else if (unsaved.length > 0 && (await couldHaveLostWork(tx, ticket.id, runId))) {
    await notify(tx, ticket, await places(), { type: 'unsaved', unsaved })
  }
  if (ticket.state === 'waiting' && ticket.trial) await endTicket(tx, ticket, 'closed')
}

/** Tells each Thread once, however often the provider fails before it gets its answer. */
async function announceOutage(tx: Tx, ticket: Ticket, outage: Outage): Promise<void> {
  const { id: ticketId, language, inboxAnswered } = ticket
  const { triggerId } = await currentMandate(tx, ticketId)
  const notice = { type: 'outage', outage } as const
  const ofRequest = outageKey(triggerId, outage)
  for (const place of await replyPlaces(tx, ticket, ticket.inboxEnd)) {
    // The request may have waited for the judge already.
    const ofJudge = and(eq(outbox.thread, place.thread), sql`starts_with(key, ${ofRequest})`)
    if (inboxAnswered === 0 && (await tx.db.$count(outbox, ofJudge)) > 0) continue
    const key = `${ofRequest}${inboxAnswered}:${place.thread}`
    await postNotice(tx, { key, once: true, ticketId, language, place, notice })
  }
}

/**
 * What the Ticket's checkpoint lacks. A model call after the checkpoint counts as an unsaved step,
 * unless another Run is about to repeat it.
 */
async function unsavedWork({ db }: Db, { id, state }: Ticket): Promise<Unsaved[]> {
  const ofTicket = eq(checkpoints.ticketId, id)
  const [saved] = await db
    .select({ unsaved: checkpoints.unsaved })
    .from(checkpoints)
    .where(ofTicket)
  const unsaved = saved?.unsaved ?? []
  if (state !== 'waiting') return unsaved
  const savedAt = db.select({ at: checkpoints.savedAt }).from(checkpoints).where(ofTicket)
  const isLater = sql`${charges.createdAt} > coalesce((${savedAt}), '-infinity')`
  const later = await db.$count(charges, and(eq(charges.ticketId, id), isLater))
  return later > 0 ? [...unsaved, { cause: 'steps' }] : unsaved
}

/** A Run that called no model has lost nothing, and a read-only one has no work to lose. */
async function couldHaveLostWork(tx: Tx, ticketId: number, runId: number): Promise<boolean> {
  const ofRun = and(eq(charges.ticketId, ticketId), eq(charges.runId, runId))
  const calls = await tx.db.$count(charges, ofRun)
  return calls > 0 && (await currentMandate(tx, ticketId)).scope.write
}

/** Ends a locked Ticket and releases its Threads. */
export async function endTicket(tx: Tx, ticket: Ticket, endedBy: EndedBy): Promise<void> {
  await moveTicket(tx, ticket, { type: 'end', endedBy })
  if (endedBy !== 'dismissed' && stateName(ticket.status) === 'unpublished') {
    await notify(tx, ticket, [ticket.origin], { type: 'remark', remark: 'ended-unpublished' })
  }
  await tx.db.delete(subscriptions).where(eq(subscriptions.ticketId, ticket.id))
  // Upkeep removes its pull request from other Tickets' overlaps.
  await scheduleUpkeep(tx, ticket.id)
  // An upload that has a result is kept until that has been fetched.
  if ((await tx.db.$count(publications, eq(publications.ticketId, ticket.id))) === 0) {
    await tx.db.delete(uploads).where(eq(uploads.repository, ticket.repository))
  }
  const liveRuns = await tx.db.$count(runs, and(eq(runs.ticketId, ticket.id), isNull(runs.endedAt)))
  // A live Run may still answer, so it sends this notice itself when it ends.
  if (liveRuns > 0) await interruptRun(tx, ticket, { kind: 'ticket-ended' })
  else await notifyUnanswered(tx, ticket)
}

/** Tells people that their messages to an ended Ticket will get no answer. */
async function notifyUnanswered(tx: Tx, ticket: Ticket): Promise<void> {
  const inputs = (await inboxAfter(tx, ticket.id, ticket.inboxAnswered)).map(({ input }) => input)
  if (inputsSinceLastPerson(inputs).length === inputs.length) return
  const places = await replyPlaces(tx, ticket, ticket.inboxEnd)
  await notify(tx, ticket, places, { type: 'remark', remark: 'ended-unanswered' })
}

/** Tells the Ticket's live Run, if it has one, to save its work and end. */
export async function interruptRun(tx: Tx, ticket: Ticket, reason: StopReason): Promise<void> {
  await tx.db
    .update(runs)
    .set({ interruption: reason })
    .where(and(eq(runs.ticketId, ticket.id), isNull(runs.endedAt), isNull(runs.interruption)))
  await hintWorker(tx, ticket)
}

/** Interrupts each of these Tickets' Runs, in a transaction of its own. */
export async function interruptRuns(store: Store, ids: { id: number }[], reason: StopReason) {
  for (const { id } of ids) {
    await store.transaction(async (tx) => interruptRun(tx, await lockTicket(tx, id), reason))
  }
}

/** Notifies the Ticket's worker, so that it need not wait for its next heartbeat. */
async function hintWorker({ db }: Tx, { id }: Ticket): Promise<void> {
  await db.execute(sql`select pg_notify(${TICKET_CHANNEL}, ${String(id)})`)
}

/** Writes a locked Ticket's next state, updates its status notice, and enqueues it if it is queued. */
async function moveTicket(tx: Tx, ticket: Ticket, event: TicketEvent): Promise<Ticket> {
  const status = nextState(ticket.status, event)
  if (status === ticket.status) return ticket
  const changedAt = new Date()
  const waitedMs = ticket.waitedMs + openWaitMs(ticket, changedAt)
  const update = tx.db.update(tickets).set({ status, changedAt, waitedMs })
  const moved = only(await update.where(eq(tickets.id, ticket.id)).returning())
  if (moved.state === 'queued') tx.due('run', moved.id)
  // The tries during an outage would each edit the status twice.
  const outage = outageOf(status)
  if (!outage || outage.cause !== outageOf(ticket.status)?.cause) await postStatus(tx, moved)
  if (moved.state !== 'running') await updateWaiters(tx, moved)
  return moved
}

const openWaitMs = ({ status, changedAt }: Ticket, now: Date) =>
  WAITS_FOR_PERSON.includes(stateName(status))
    ? Math.max(0, now.getTime() - changedAt.getTime())
    : 0
