// Polls the repositories that share one rate limit: a token's, or those of one installation.
import { describeError, type Policy } from '@remit/core'
import type { Api } from '../api/client.ts'
import { ReserveError } from '../api/errors.ts'
import type { GitHubSettings } from '../settings.ts'
import { backOff, followUpAtMs, readAtMs, type Member, type ReadKind } from './member.ts'
import {
  pollDelayMs,
  pollSecondsOf,
  reviewSearchGapMs,
  routineGapMs,
  routinePaidUntilMs,
} from './pace.ts'
import { makeRounds } from './rounds.ts'

/** Reads of changed repositories. Nobody waits for the others, so they go one at a time. */
const CONCURRENT_READS = 6
/** A read that has taken this long no longer keeps others waiting. */
const SLOW_READ_MS = 5000

export type Account = ReturnType<typeof makeAccount>

/** `wake` is called whenever something has ended, and more may be due. */
export function makeAccount(api: Api, settings: GitHubSettings, wake: () => void) {
  const intervalMs = pollSecondsOf(settings) * 1000
  const rounds = makeRounds(api, settings, wake)
  const dueAtMs = (member: Member) => followUpAtMs(member, intervalMs)
  let routineAtMs = 0
  let paidUntilMs = 0
  let reviewSearchAtMs = 0
  let reviewSearchWaitMs = intervalMs
  let wasSearchRetried = false
  let pause = { untilMs: 0, reason: '' }

  async function read(member: Member, kind: ReadKind, policy: Policy, repositories: number) {
    member.reading = { kind, sinceMs: Date.now() }
    member.isBehind = false
    if (kind === 'routine') routineAtMs = Date.now() + routineGapMs(intervalMs)
    try {
      const cost = await member.repository.read(policy)
      if (kind === 'routine') paidUntilMs = routinePaidUntilMs(cost, paidUntilMs, Date.now())
      member.notBeforeMs = Date.now() + pollDelayMs(cost, { intervalMs: 0, repositories })
      member.failures = 0
      member.problem = null
    } catch (error) {
      if (error instanceof ReserveError) {
        pause = { untilMs: Date.now() + error.waitMs, reason: error.message }
      } else backOff(member, error, intervalMs)
    }
    member.reading = null
    wake()
  }

  /** The read that has been due for longest, among those that no summary calls for. */
  function nextInBackground(free: Member[], nowMs: number): [Member, ReadKind] | null {
    // While rounds fail, following up every repository that lacks a summary would use up the limit.
    const [followed] = free
      .filter(({ repository }) => rounds.problem() === null || repository.hasSummary())
      .filter((it) => dueAtMs(it) <= nowMs)
      .toSorted((a, b) => dueAtMs(a) - dueAtMs(b))
    const turn = free.find((it) => it.isBehind || readAtMs(it) + intervalMs <= nowMs)
    const turnAtMs = turn ? Math.max(routineAtMs, paidUntilMs) : Infinity
    if (followed && dueAtMs(followed) <= turnAtMs) return [followed, 'follow-up']
    return turn && turnAtMs <= nowMs ? [turn, 'routine'] : null
  }

  function startReads(members: Member[], policy: Policy) {
    const nowMs = Date.now()
    const followed = Math.max(1, members.filter((it) => dueAtMs(it) < Infinity).length)
    const running = (kind: ReadKind) =>
      members.filter(({ reading: it }) => it?.kind === kind && it.sinceMs > nowMs - SLOW_READ_MS)
        .length
    const free = members
      .filter(({ reading, notBeforeMs }) => !reading && notBeforeMs <= nowMs)
      .toSorted((a, b) => readAtMs(a) - readAtMs(b))
    const { changed = [], same = [] } = Object.groupBy(free, ({ repository }) =>
      repository.hasChanged() ? 'changed' : 'same',
    )

    const room = Math.max(0, CONCURRENT_READS - running('changed'))
    for (const member of changed.slice(0, room)) void read(member, 'changed', policy, followed)
    if (!rounds.hasAsked() || running('follow-up') + running('routine') > 0) return
    const next = nextInBackground(same, nowMs)
    if (next) void read(...next, policy, followed)
  }

  /** A search that fails is repeated from the same time. Such retries get every other turn. */
  async function searchReviewsIfDue(members: Member[]) {
    const nowMs = Date.now()
    if (reviewSearchAtMs > nowMs) return
    const priorityOf = ({ repository }: Member) => repository.reviewSearchPriority(nowMs)
    const waiting = members
      .filter((it) => priorityOf(it) > 0)
      .toSorted((a, b) => priorityOf(b) - priorityOf(a))
    const failed = wasSearchRetried ? undefined : waiting.find((it) => it.searchProblem !== null)
    const next = failed ?? waiting[0]
    if (!next) return
    wasSearchRetried = next === failed
    reviewSearchAtMs = Infinity
    try {
      const quota = await next.repository.searchReviews()
      if (quota) reviewSearchWaitMs = reviewSearchGapMs(quota, intervalMs)
      next.searchProblem = null
    } catch (error) {
      next.searchProblem = `The search for edited reviews failed. ${describeError(error)}`
    }
    reviewSearchAtMs = Date.now() + reviewSearchWaitMs
  }

  const isPaused = () => pause.untilMs > Date.now()

  return {
    rounds,
    /** What keeps all of its repositories from being polled. */
    problem: () => (isPaused() ? pause.reason : rounds.problem()),

    /** Starts whatever is due, and does not wait for it. */
    advance(members: Member[], policy: Policy) {
      if (isPaused()) return rounds.setDue(pause.untilMs)
      rounds.startIfDue(members)
      startReads(members, policy)
      void searchReviewsIfDue(members)
    },
  }
}
