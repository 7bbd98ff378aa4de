import type { Listener, Policy, Trigger } from '@remit/core'
import { lastEdits } from '../api/edits.ts'
import { details, type Api } from '../api/make-api.ts'
import { openCursor, saveCursor, windowStart, type Cursor } from './cursor.ts'
import { findActivity, triggerOf, type Sighting } from './find-activity.ts'
import { findCommitFacts } from './find-commit-facts.ts'
import { makeWatch, type Tally } from './watch.ts'

export type Poll = (policy: Policy) => Promise<Tally>

const keyOf = ({ trigger, updatedAt }: Sighting) => `${trigger.id} ${updatedAt}`

const isAfter = ({ occurredAt }: Trigger, ms: number) => Date.parse(occurredAt) > ms

/** Each call stores what is new in one repository. The cursor moves only once that is done. */
export function makePoll(
  api: Api,
  listener: Listener,
  { name, namedAtMs, signal }: { name: string; namedAtMs: number; signal: AbortSignal },
): Poll {
  const watch = makeWatch(api, name, signal)
  let cursor: Cursor | undefined
  /** What the last poll dealt with. It saves requests; the Triggers' ids prevent repeats. */
  let done = new Set<string>()

  async function store(triggers: Trigger[]) {
    const fresh = triggers.filter(({ id }) => !done.has(id))
    if (fresh.length === 0) return
    await listener.store(fresh.toSorted((a, b) => a.occurredAt.localeCompare(b.occurredAt)))
  }

  return async (policy) => {
    const repository = await watch.get('', {}, details)
    const { beganAtMs } = watch.tally()
    cursor ??= await openCursor(listener, name, { namedAtMs, skewMs: beganAtMs - Date.now() })
    const since = windowStart(cursor)

    const { texts, events, latest } = await findActivity(watch, repository, { since, policy })
    const unseen = texts.filter((text) => !done.has(keyOf(text)))
    const ids = unseen.map(({ nodeId }) => nodeId)
    const edits = await lastEdits(api, name, ids)
    const messages = unseen.flatMap((text) => {
      const edit = edits.get(text.nodeId)
      return (edit !== undefined && triggerOf(text, edit, since)) || []
    })
    // A list that was read early in this poll lacks what happened during it. What a later list
    // shows of that time waits for the next poll, or it would overtake what came before it.
    const found = [...messages, ...events]
    const waiting = new Set(found.filter((it) => isAfter(it, beganAtMs)).map(({ id }) => id))
    await store(found.filter(({ id }) => !waiting.has(id)))
    const seenMs = Math.min(Date.parse(latest), beganAtMs)
    if (seenMs > cursor.seenMs) cursor = await saveCursor(listener, name, { ...cursor, seenMs })

    const { login } = await api.identity()
    const floor = new Date(cursor.floorMs).toISOString()
    const facts = await findCommitFacts(watch, repository, { since: floor, login })
    await store(facts)

    const settled = texts.filter(
      (text) => done.has(keyOf(text)) || (edits.has(text.nodeId) && !waiting.has(text.trigger.id)),
    )
    const stored = [...events, ...facts].map(({ id }) => id).filter((id) => !waiting.has(id))
    done = new Set([...settled.map(keyOf), ...stored])
    const tally = watch.tally()
    watch.endPoll()
    return tally
  }
}
