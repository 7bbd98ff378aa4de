// Polls the Policy's repositories. One query asks for the summaries of many, and those whose summary
// has changed are read. With webhooks, this finds the events that they missed.
import { setTimeout } from 'node:timers/promises'
import type { Listener, Policy } from '@remit/core'
import pMap from 'p-map'
import type { Api } from '../api/client.ts'
import { githubRepositories } from '../policy.ts'
import type { GitHubSettings } from '../settings.ts'
import { makeAccount, type Account } from './account.ts'
import { saveNamedTimes } from './cursor.ts'
import { watchGoneIssues } from './gone-issues.ts'
import type { Member } from './member.ts'
import { pollSecondsOf } from './pace.ts'
import { openRepository } from './repository.ts'

/** How often the Policy is checked for new repositories. */
const TICK_MS = 1000
const CONCURRENT_LOADS = 4
const MAX_NAMES_IN_PROBLEM = 3

export async function listen(
  api: Api,
  settings: GitHubSettings,
  listener: Listener,
  stopping: AbortSignal,
): Promise<void> {
  // Reads that are under way are not waited for, but they send and save nothing more.
  const ended = new AbortController()
  using _ending = { [Symbol.dispose]: () => ended.abort() }
  const signal = AbortSignal.any([stopping, ended.signal])

  const intervalMs = pollSecondsOf(settings) * 1000
  const accounts = new Map<string, Account>()
  let members: Map<string, Member> | undefined
  let policy: Policy
  let policyReadAtMs = Date.now()
  let lastToken: string | undefined
  let reported: string | null | undefined

  /** An App has one installation for each owner. */
  const accountKeyOf = ({ repository }: Member) =>
    settings.auth?.kind === 'app' ? repository.fullName().toLowerCase().replace(/\/.*/, '') : ''

  function inAccounts() {
    const groups = Map.groupBy(members?.values() ?? [], accountKeyOf)
    return Array.from(groups, ([key, group]) => {
      let account = accounts.get(key)
      if (!account) {
        accounts.set(key, (account = makeAccount(api, settings, advance)))
        if (settings.webhookSecret && !group.some(({ isBehind }) => isBehind)) {
          account.rounds.setDue(Date.now() + intervalMs)
        }
      }
      return { account, group }
    })
  }

  function advance() {
    if (signal.aborted) return
    for (const { account, group } of inAccounts()) account.advance(group, policy)
  }

  async function membersFor(names: string[]) {
    const named = await saveNamedTimes(listener, names, policyReadAtMs)
    async function entryFor([name, namedAtMs]: [string, number]): Promise<[string, Member]> {
      const known = members?.get(name)
      if (known) return [name, known]
      const repository = await openRepository(api, listener, { name, namedAtMs, signal })
      // With webhooks, a new repository has missed nothing yet.
      const isBehind = namedAtMs !== policyReadAtMs
      const notBeforeMs = settings.webhookSecret && !isBehind ? namedAtMs + intervalMs : 0
      return [
        name,
        {
          repository,
          isBehind,
          notBeforeMs,
          failures: 0,
          problem: null,
          searchProblem: null,
          reading: null,
        },
      ]
    }
    return new Map(await pMap(Object.entries(named), entryFor, { concurrency: CONCURRENT_LOADS }))
  }

  /** If a router may have missed webhooks, polls now, before later ones overtake them. */
  async function catchUpIfMissed() {
    const token = await listener.missedEventsToken()
    if (settings.webhookSecret && token !== (lastToken ?? token)) {
      for (const { account, group } of inAccounts()) {
        account.rounds.setDue(0)
        for (const member of group) member.isBehind = true
      }
    }
    lastToken = token
  }

  async function report() {
    const all = inAccounts()
    const failures = all.flatMap(({ account, group }) =>
      group.flatMap(({ repository: { name }, problem, searchProblem }) => {
        const reason = account.problem() ?? problem ?? searchProblem
        return reason ? { name, reason } : []
      }),
    )
    const problem = describeFailures(failures)
    const isTooEarly =
      problem === null &&
      all.some(({ account: { rounds } }) => rounds.isAsking() && !rounds.hasAsked())
    if (problem !== reported && !isTooEarly) await listener.report((reported = problem))
  }

  void watchGoneIssues(api, listener, signal)
  while (!signal.aborted) {
    const nowMs = Date.now()
    policy = await listener.policy()
    const names = githubRepositories(policy)
    if (members?.size !== names.length || names.some((name) => !members?.has(name))) {
      members = await membersFor(names)
    }
    policyReadAtMs = nowMs
    await catchUpIfMissed()
    advance()
    await report()
    const rounds = inAccounts().map(({ account }) => account.rounds.dueAtMs() - Date.now())
    const waitMs = Math.max(1, Math.min(TICK_MS, intervalMs, ...rounds))
    await Promise.allSettled([setTimeout(waitMs, null, { signal })])
  }
}

/** One line for each reason. */
function describeFailures(failures: { name: string; reason: string }[]): string | null {
  const lines = Array.from(
    Map.groupBy(failures, ({ reason }) => reason),
    ([reason, all]) => {
      const names = all.slice(0, MAX_NAMES_IN_PROBLEM).map(({ name }) => name)
      const more = all.length > names.length ? ` and ${all.length - names.length} more` : ''
      return `${names.join(', ')}${more} cannot be polled. ${reason}`
    },
  )
  return lines.join('\n') || null
}
