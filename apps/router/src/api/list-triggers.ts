import { tables, type Reader } from '@remit/core/store'
import { desc, eq } from 'drizzle-orm'

const { triggers, decisions } = tables

export type TriggerView = Awaited<ReturnType<typeof listTriggers>>[number]

/** Newest first. A Trigger that has yet to pass the gate has no route or outcome. */
export async function listTriggers({ db }: Reader, limit: number) {
  const { route, outcome, reason, ticketId } = decisions
  const rows = await db
    .select({ trigger: triggers, route, outcome, reason, ticketId })
    .from(triggers)
    .leftJoin(decisions, eq(decisions.seq, triggers.seq))
    .orderBy(desc(triggers.seq))
    .limit(limit)
  return rows.map(({ trigger: { id, place, sender, body, receivedAt }, ...decision }) => ({
    id,
    source: place.source,
    thread: place.thread,
    url: place.url,
    sender: sender.name,
    kind: body.kind,
    event: body.kind === 'message' ? body.event : body.kind === 'fact' ? body.type : body.command,
    text: body.kind === 'message' ? body.text : null,
    receivedAt: receivedAt.toISOString(),
    ...decision,
  }))
}
