import type {
  Actor,
  Base,
  Charge,
  Effort,
  Environment,
  Input,
  Json,
  Language,
  Notice,
  Obstacle,
  Overlap,
  Part,
  Place,
  PullRequestLink,
  Scope,
  Spent,
  StoredWait,
  SubscriptionRole,
  TicketState,
  Trial,
  Violation,
  WorkLimits,
} from '@remit/core'
import { sql } from 'drizzle-orm'
import {
  boolean,
  index,
  integer,
  pgTable,
  primaryKey,
  text,
  unique,
  uniqueIndex,
  type AnyPgColumn,
} from 'drizzle-orm/pg-core'
import { bytes, id, instant, int8, json, now, prose } from './columns.ts'
import { policies } from './deployment.ts'
import { triggers } from './triggers.ts'

export const tickets = pgTable(
  'tickets',
  {
    id: id(),
    repository: text().notNull(),
    title: prose().notNull(),
    language: text().$type<Language>().notNull(),
    origin: json<Place>().notNull(),
    status: json<TicketState>().notNull(),
    state: text()
      .$type<TicketState['state']>()
      .notNull()
      .generatedAlwaysAs(sql`status ->> 'state'`),
    /** Where its commits go, unless they are added to somebody else's pull request. */
    branch: text().notNull(),
    /** Where it last published. `own`: Remit opened it. */
    pullRequest: json<PullRequestLink & { own: boolean }>(),
    /** The ids of the reviews whose authors have been asked to look again. */
    answeredReviews: json<string[]>().notNull().default([]),
    /** Why its changes were refused, while it waits for a person. */
    refusal: json<Violation[]>(),
    /** When that refusal was first shown. */
    refusedAt: instant(),
    /** The hosts that its sandboxes were refused, and that people have been told of. */
    blockedHosts: json<string[]>().notNull().default([]),
    /** How its latest Run installed and tested the repository. */
    environment: json<Environment>(),
    /** A Ticket in another repository that this one was opened with, or from. */
    linkedTo: int8().references((): AnyPgColumn => tickets.id),
    /** Set if the message that asked for it held other requests too. */
    part: json<Part>(),
    /** Set if it was to start after another Ticket, which is always an older one. */
    wait: json<StoredWait>(),
    trial: json<Trial>(),
    muted: boolean().notNull().default(false),
    /** Positions in the inbox: the last one written, read as of the checkpoint, and answered. */
    inboxEnd: integer().notNull().default(0),
    inboxRead: integer().notNull().default(0),
    inboxAnswered: integer().notNull().default(0),
    spent: json<Spent>().notNull(),
    /** Set aside for the calls under way. It is no part of `spent`. */
    held: json<Charge>().notNull().default({ costMicros: 0, tokens: 0 }),
    /** When it first gave people a change, a review, a plan or a final answer. */
    firstResultAt: instant(),
    /** How long it has waited for people, up to `changedAt`. */
    waitedMs: int8().notNull().default(0),
    /** How often its own pull request got new commits after a person's message. */
    reviewRounds: integer().notNull().default(0),
    createdAt: now(),
    changedAt: now(),
    /** When any of the row last changed, where `changedAt` is for its state. */
    touchedAt: now().$onUpdate(() => sql`now()`),
  },
  (table) => [
    index().on(table.repository, table.id),
    index().on(table.createdAt),
    index().on(table.touchedAt),
    index('tickets_awaited')
      .on(sql`(wait ->> 'ticketId')`)
      .where(sql`wait is not null`),
    index('tickets_live')
      .on(table.state, table.repository)
      .where(sql`state <> 'ended'`),
  ],
)

/** A literal, so that Postgres can use the index `tickets_live`. */
export const isLiveTicket = sql`${tickets.state} <> 'ended'`

export const ticketId = () =>
  int8()
    .notNull()
    .references(() => tickets.id)

/** The database refuses to update or delete a row. */
export const mandates = pgTable(
  'mandates',
  {
    id: id(),
    ticketId: ticketId(),
    predecessorId: int8()
      .unique()
      .references((): AnyPgColumn => mandates.id),
    actor: json<Actor>().notNull(),
    triggerId: text()
      .notNull()
      .references(() => triggers.id),
    /** The granting message and the repository, so that an edit cannot grant work again. */
    grantKey: text().notNull().unique(),
    evidence: json<string[]>().notNull(),
    policyVersion: int8()
      .notNull()
      .references(() => policies.version),
    request: prose().notNull(),
    profile: text().notNull(),
    model: text().notNull(),
    effort: text().$type<Effort>().notNull(),
    scope: json<Scope>().notNull(),
    base: json<Base>(),
    budget: json<WorkLimits>().notNull(),
    createdAt: now(),
  },
  (table) => [
    unique().on(table.ticketId, table.id),
    index().on(table.triggerId),
    index().on(table.createdAt),
    index('mandates_actor_name').on(sql`lower(actor #>> '{sender,name}')`),
    index('mandates_actor_id').on(sql`(actor #>> '{sender,id}')`),
    uniqueIndex('mandates_one_first')
      .on(table.ticketId)
      .where(sql`predecessor_id is null`),
  ],
)

/**
 * Rows are deleted when their Ticket ends. In each repository a Thread has one live Ticket, or one
 * for each part of a message.
 */
export const subscriptions = pgTable(
  'subscriptions',
  {
    thread: text().notNull(),
    repository: text().notNull(),
    ticketId: ticketId(),
    role: text().$type<SubscriptionRole>().notNull(),
    /** The Part's number, or 0. */
    part: integer().notNull().default(0),
  },
  (table) => [
    primaryKey({ columns: [table.thread, table.repository, table.part] }),
    index().on(table.ticketId),
  ],
)

export const inbox = pgTable(
  'inbox',
  {
    ticketId: ticketId(),
    position: integer().notNull(),
    triggerId: text().references(() => triggers.id),
    /** Where the answer belongs. */
    place: json<Place>().notNull(),
    input: json<Input>().notNull(),
    createdAt: now(),
  },
  (table) => [
    primaryKey({ columns: [table.ticketId, table.position] }),
    unique().on(table.triggerId, table.ticketId),
  ],
)

/** A pull request that Remit opened, and maintains until its Ticket ends. */
export const upkeep = pgTable(
  'upkeep',
  {
    ticketId: ticketId().primaryKey(),
    place: json<Place>().notNull(),
    /** The last known values, used to match pushes and CI results to this pull request. */
    head: text().notNull(),
    baseBranch: text().notNull(),
    /** An upkeep job is due while these differ. */
    looksWanted: integer().notNull().default(1),
    looksTaken: integer().notNull().default(0),
    /** One is also due from this time on. */
    lookAgainAt: instant(),
    obstacle: json<Obstacle>(),
    /** Remit marks it ready only once, so a person can turn it back into a draft. */
    markedReady: boolean().notNull().default(false),
    obstacleSince: now(),
    /** By the id of the other Ticket. */
    overlaps: json<Record<string, Overlap>>().notNull().default({}),
  },
  (table) => [
    index('upkeep_due')
      .on(table.ticketId)
      .where(sql`looks_wanted <> looks_taken`),
  ],
)

export const outbox = pgTable(
  'outbox',
  {
    id: id(),
    key: text().notNull().unique(),
    thread: text().notNull(),
    ticketId: int8(),
    place: json<Place>().notNull(),
    language: text().$type<Language>().notNull(),
    notice: json<Notice>().notNull(),
    /** Increases with each rewrite, so that sending an old text does not mark the new one as sent. */
    revision: integer().notNull().default(1),
    state: text().$type<'due' | 'sent' | 'failed'>().notNull().default('due'),
    attempts: integer().notNull().default(0),
    /** In an object, as a bare JSON string of digits would be read back as a number. */
    receipt: json<{ value: Json }>(),
    error: prose(),
    dueAt: now(),
    createdAt: now(),
  },
  (table) => [
    index().on(table.thread, table.dueAt),
    index().on(table.ticketId, table.id),
    index('outbox_unsent')
      .on(table.thread, table.id)
      .where(sql`state <> 'sent'`),
  ],
)

/** One commit of a local repository, kept until its result has been fetched. */
export const uploads = pgTable('uploads', {
  repository: text().primaryKey(),
  branch: text().notNull(),
  /** The commit that the user's repository was at. */
  head: text().notNull(),
  /** What `pack` holds: `head`, or a copy of it without its history. */
  base: text().notNull(),
  pack: bytes().notNull(),
  /** Its commands and other settings, as the Policy would have them for a repository. */
  commands: json<Record<string, unknown>>().notNull(),
  createdAt: now(),
})
