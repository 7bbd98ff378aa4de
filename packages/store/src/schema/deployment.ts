import type { Sender } from '@remit/core'
import { sql } from 'drizzle-orm'
import {
  boolean,
  date,
  index,
  integer,
  pgTable,
  primaryKey,
  text,
  uniqueIndex,
} from 'drizzle-orm/pg-core'
import { id, instant, int8, json, now, prose } from './columns.ts'

export const policies = pgTable('policies', {
  version: id(),
  yaml: prose().notNull(),
  appliedBy: prose().notNull(),
  appliedAt: now(),
})

/** API tokens. The owner's token is in the data directory instead. */
export const tokens = pgTable(
  'tokens',
  {
    id: id(),
    name: text().notNull(),
    hash: text().notNull().unique(),
    role: text({ enum: ['viewer', 'member', 'admin'] }).notNull(),
    /** Null means all repositories. */
    repositories: json<string[]>(),
    /** The sender of the Triggers that it creates. */
    sender: json<Sender>().notNull(),
    /** For a personal token: the `login` message, whose sender's permissions it has. */
    loginTriggerId: text(),
    createdBy: prose().notNull(),
    createdAt: now(),
    revokedAt: instant(),
  },
  (table) => [
    uniqueIndex('tokens_live_name')
      .on(table.name)
      .where(sql`revoked_at is null`),
    index('tokens_sender').on(sql`(sender ->> 'id')`),
  ],
)

/** One-time sign-in codes and browser cookies. Each refers to a token. */
export const signIns = pgTable('sign_ins', {
  hash: text().primaryKey(),
  kind: text({ enum: ['link', 'cookie'] }).notNull(),
  tokenHash: text().notNull(),
  expiresAt: instant().notNull(),
})

/** Has one row while all work is paused. */
export const pause = pgTable('pause', {
  held: boolean().primaryKey().default(true),
  pausedBy: prose().notNull(),
  since: now(),
})

/** A move adds no row, since nothing was done after its backup. */
export const restores = pgTable('restores', { restoredAt: now().primaryKey() })

/** What the judge has cost, by UTC day. */
export const judgeSpending = pgTable('judge_spending', {
  day: date().primaryKey(),
  costMicros: int8().notNull(),
  /** The part of the cost that no provider reported. */
  estimatedMicros: int8().notNull().default(0),
})

/** The part of `judgeSpending` that was for a repository. A call about several is split evenly. */
export const judgeShares = pgTable(
  'judge_shares',
  {
    day: date().notNull(),
    repository: text().notNull(),
    costMicros: int8().notNull(),
    estimatedMicros: int8().notNull().default(0),
  },
  (table) => [primaryKey({ columns: [table.day, table.repository] })],
)

/** The judge's open calls. One whose router died is charged its estimate when it expires. */
export const judgeHolds = pgTable('judge_holds', {
  id: id(),
  day: date().notNull(),
  heldMicros: int8().notNull(),
  estimateMicros: int8().notNull(),
  expiresAt: instant().notNull(),
})

/** A dismissed pending item stays hidden until its `since` changes. */
export const dismissals = pgTable('dismissals', {
  item: text().primaryKey(),
  since: instant().notNull(),
  dismissedBy: prose().notNull(),
})

/** Locks between routers, such as for sending a Thread's notices or listening to a Source. */
export const claims = pgTable('claims', {
  name: text().primaryKey(),
  holder: text().notNull(),
  expiresAt: instant().notNull(),
})

/** For display only. Leases are in `runs`. */
export const workers = pgTable('workers', {
  name: text().primaryKey(),
  slots: integer().notNull(),
  seenAt: now(),
})

/** Random keys that Remit makes for itself. They are here so that workers share them and backups hold them. */
export const signingKeys = pgTable('signing_keys', {
  purpose: text({ enum: ['replay'] }).primaryKey(),
  key: text().notNull(),
})
