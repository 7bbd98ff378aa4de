// Reads one repository, stores what is new in it, and only then moves its cursor.
import type { Listener, Policy, Trigger } from '@remit/core'
import type { Api } from '../api/client.ts'
import { repositoryDetails } from '../api/objects.ts'
import { findActivity, findCommitFacts } from './activity.ts'
import { loadCursor, newCursor, saveCursor, type Cursor } from './cursor.ts'
import { makeEtagReader } from './etag-reader.ts'
import { OVERLAP_MS, reviewSearchPriority, SETTLE_MS } from './pace.ts'
import { storeReviewEdits } from './review-edits.ts'
import type { Summary } from './summaries.ts'
import { triggersOfTexts } from './texts.ts'

export type PolledRepository = Awaited<ReturnType<typeof openRepository>>

export async function openRepository(
  api: Api,
  listener: Listener,
  { name, namedAtMs, signal }: { name: string; namedAtMs: number; signal: AbortSignal },
) {
  const reader = makeEtagReader(api, name, signal)
  let cursor = await loadCursor(listener, name, namedAtMs)
  let summary: Summary | null = null
  let fullName = name
  /** What the last read handled. This only saves requests: Trigger ids prevent duplicates. */
  let handled = new Set<string>()
  const startMs = cursor?.seenMs ?? 0
  let reviewsSearchedAtMs = Date.now()

  async function save(next: Cursor) {
    signal.throwIfAborted()
    await saveCursor(listener, name, next)
    return (cursor = next)
  }

  async function store(triggers: Trigger[]) {
    const fresh = triggers.filter(({ id }) => !handled.has(id))
    if (fresh.length === 0) return
    await listener.store(fresh.toSorted((a, b) => a.occurredAt.localeCompare(b.occurredAt)))
  }

  async function storeActivity(repository: Summary['repository'], since: string, policy: Policy) {
    const { texts, events, latest } = await findActivity(reader, repository, { since, policy })
    const { beganAtMs } = reader.usage()
    const unseen = texts.filter((text) => !handled.has(text.key))
    const triggers = await triggersOfTexts(api, name, unseen, since)
    const found = [...triggers.values().filter((it) => it !== null), ...events]
    // What happened during this read is left for the next one. A list that was answered first does
    // not show it, so storing it now could change the order.
    const deferred = new Set(
      found.filter(({ occurredAt }) => Date.parse(occurredAt) > beganAtMs).map(({ id }) => id),
    )
    await store(found.filter(({ id }) => !deferred.has(id)))
    const handledTexts = texts.filter(
      (it) =>
        handled.has(it.key) || (triggers.has(it) && !deferred.has(triggers.get(it)?.id ?? '')),
    )
    const stored = events.map(({ id }) => id).filter((id) => !deferred.has(id))
    const keys = [...handledTexts.map(({ key }) => key), ...stored]
    return { keys, latestMs: Date.parse(latest) || 0, isWhole: deferred.size === 0 }
  }

  /** `known` is from before the read, so a change during the read is still a change after it. */
  async function readAll(known: Summary | null, policy: Policy): Promise<Cursor> {
    const repository = known?.repository ?? (await reader.get('', {}, repositoryDetails))
    fullName = repository.full_name
    const before =
      cursor ?? (await save(newCursor(namedAtMs, reader.usage().beganAtMs - Date.now())))
    const { keys, latestMs, isWhole } = await storeActivity(repository, sinceOf(before), policy)
    const { beganAtMs } = reader.usage()

    const { login } = await api.identity()
    const since = new Date(before.floorMs).toISOString()
    const { facts, ...commits } = await findCommitFacts(reader, repository, { since, login })
    await store(facts)
    reader.dropUnused()
    handled = new Set([...keys, ...facts.map(({ id }) => id)])

    const version = known?.version ?? before.version
    const isActive =
      version !== before.version || commits.hasPendingChecks !== before.hasPendingChecks
    const isSettled = isWhole && Math.max(latestMs, known?.changedAtMs ?? 0) + SETTLE_MS < beganAtMs
    return {
      ...before,
      ...commits,
      seenMs: Math.max(before.seenMs, Math.min(latestMs, beganAtMs)),
      version,
      validators: isSettled ? reader.validators() : null,
      activeAtMs: isActive ? Date.now() : before.activeAtMs,
      isSettled,
    }
  }

  const hasChanged = () => summary !== null && cursor !== null && summary.version !== cursor.version

  return {
    name,
    /** It differs from the Policy's name after a rename or a transfer. */
    fullName: () => fullName,
    cursor: () => cursor,
    hasSummary: () => summary !== null,
    hasChanged,

    async setSummary(latest: Summary | null, skewMs: number) {
      if (latest && !cursor) {
        const first = newCursor(namedAtMs, skewMs)
        // All that a newly named repository has may be history, and then it need not be read.
        await save({
          ...first,
          version: latest.changedAtMs < first.floorMs ? latest.version : null,
        })
      }
      summary = latest
      fullName = latest?.repository.full_name ?? fullName
    },

    /** 0 if it has no pull request, or if a read must come first. */
    reviewSearchPriority(nowMs: number) {
      if (!cursor || !summary?.pullChangedAtMs || hasChanged()) return 0
      return reviewSearchPriority(nowMs - reviewsSearchedAtMs, nowMs - summary.pullChangedAtMs)
    },

    /** Resolves to what is left of GraphQL's limit. */
    async searchReviews() {
      reviewsSearchedAtMs = Date.now()
      if (!cursor || !summary) return null
      const target = { name, repository: summary.repository, floorMs: cursor.floorMs, startMs }
      return storeReviewEdits(api, listener, target)
    },

    /** Resolves to what it cost. */
    async read(policy: Policy) {
      const readAtMs = Date.now()
      const [known, before] = [summary, cursor]
      reader.beginPoll()
      const isSame =
        known &&
        before?.validators &&
        !hasChanged() &&
        (await reader.areUnchanged(before.validators))
      const next = isSame
        ? { ...before, seenMs: Math.max(before.seenMs, reader.usage().beganAtMs) }
        : await readAll(known, policy)
      await save({ ...next, readAtMs })
      return reader.usage()
    },
  }
}

/** It moves in steps, so that the URLs and their ETags stay the same for a while. */
function sinceOf({ floorMs, seenMs }: Cursor) {
  const stepMs = seenMs - (seenMs % OVERLAP_MS)
  return new Date(Math.max(floorMs, stepMs - OVERLAP_MS)).toISOString()
}
