import type { Listener } from '@remit/core'
import { z } from 'zod'

/** GitHub can show something a while after its timestamp, so each poll looks back this far. */
const OVERLAP_MS = 5 * 60_000
/** A `Date` header has whole seconds and takes time to arrive, so a smaller difference is none. */
const MIN_SKEW_MS = 2000

const naming = z.record(z.string(), z.number()).default({})

const cursorSchema = z.object({
  /** By our clock. The others are by GitHub's. */
  namedAtMs: z.number(),
  /** Whatever is older is history. */
  floorMs: z.number(),
  /** The latest change that has been stored. */
  seenMs: z.number(),
})

export type Cursor = z.output<typeof cursorSchema>

/** Since when the Policy has named each of these, without a break. New ones count from `nowMs`. */
export async function noteNamed(listener: Listener, names: string[], nowMs: number) {
  const before = naming.parse(await listener.recall('named'))
  const named = Object.fromEntries(names.map((name) => [name, before[name] ?? nowMs]))
  await listener.remember('named', named)
  return named
}

/** Before this, what was said in a repository is history. Null until the naming has been noted. */
export async function historyEndMs({ recall }: Pick<Listener, 'recall'>, name: string) {
  const [named, cursor] = await Promise.all([recall('named'), recall(`cursor:${name}`)])
  const namedAtMs = naming.parse(named)[name]
  const saved = cursorSchema.optional().parse(cursor)
  return saved && saved.namedAtMs === namedAtMs ? saved.floorMs : (namedAtMs ?? null)
}

/** Where polling left off, or else the moment at which the repository was named. */
export async function openCursor(
  listener: Listener,
  name: string,
  { namedAtMs, skewMs }: { namedAtMs: number; skewMs: number },
): Promise<Cursor> {
  const saved = cursorSchema.optional().parse(await listener.recall(`cursor:${name}`))
  if (saved?.namedAtMs === namedAtMs) return saved
  const startMs = namedAtMs + (Math.abs(skewMs) < MIN_SKEW_MS ? 0 : skewMs)
  const floorMs = startMs - (startMs % 1000)
  return saveCursor(listener, name, { namedAtMs, floorMs, seenMs: floorMs })
}

export async function saveCursor(listener: Listener, name: string, cursor: Cursor) {
  await listener.remember(`cursor:${name}`, cursor)
  return cursor
}

/** It stands still while nothing changes, and so do the URLs and their ETags. */
export const windowStart = ({ floorMs, seenMs }: Cursor) =>
  new Date(Math.max(floorMs, seenMs - OVERLAP_MS)).toISOString()
