import { addAbortListener } from 'node:events'
import { isDeepStrictEqual } from 'node:util'
import { isUpload, type Policy, type RepositoryPolicy } from '@remit/core'
import { areUnchanged, type Revision } from './inputs.ts'
import { makeInstall, stageCopy, type Install, type Job } from './install.ts'
import type { Slot } from './slots.ts'

/** Packages that no lockfile pins are this much out of date at most. */
export const MAX_AGE_MS = 24 * 60 * 60 * 1000
/** A failure may pass, so it is soon tried again: after a minute, or a few times as long as it took. */
const MIN_FAILURE_AGE_MS = 60_000
const FAILURE_AGE_FACTOR = 4
/** The one before the latest still serves Tickets that started before the default branch moved. */
const MAX_PER_REPOSITORY = 2
const MAX_KEPT = 24

/** This worker's installs. One of the default branch serves any Ticket, and any other only its own. */
export interface Installs extends AsyncDisposable {
  /** Puts what `prepare` makes of a revision beside the slot's worktree, and runs it only if it must. */
  stage(job: Job, revision: Revision, slot: Slot): Promise<Install>
  /** Lets go of the old ones, and of those that were made under another Policy than this. */
  obey(policy: Policy): void
  forget(name: string): void
}

interface Kept {
  name: string
  repository: RepositoryPolicy
  /** The repositories that the Policy served when it was made. */
  served: string[]
  key: string
  commit: string
  /** The only Ticket that may use it. Undefined if it is shared. */
  owner: number | undefined
  expiresAtMs: number
  /** It is made apart from any one Run, since several may wait for it. */
  making: Promise<Install>
  made?: Install
  cancel: AbortController
  /** The list holds it, and so does everyone who is reading it. */
  holders: number
}

/** All but the files that decides what `prepare` makes. */
export const keyOf = ({ name, repository, setup }: Job) => JSON.stringify([name, repository, setup])

export function makeInstalls(): Installs {
  /** The most recently used first. */
  let list: Kept[] = []
  const removals = new Set<Promise<unknown>>()

  function release(kept: Kept) {
    kept.holders--
    // Nobody waits for it any more.
    if (kept.holders === 1 && !kept.made) letGo((each) => each === kept)
    else if (kept.holders === 0) remove(kept)
  }

  function remove(kept: Kept) {
    kept.cancel.abort()
    const removal = kept.making
      .then(({ slot }) => slot[Symbol.dispose]())
      .catch(() => {})
      .finally(() => removals.delete(removal))
    removals.add(removal)
  }

  function hold(kept: Kept): Disposable {
    kept.holders++
    return { [Symbol.dispose]: () => release(kept) }
  }

  function letGo(isDue: (kept: Kept, index: number) => boolean) {
    const due = list.filter(isDue)
    list = list.filter((kept) => !due.includes(kept))
    due.forEach(release)
  }

  function start(job: Job, revision: Revision, owner?: number): Kept {
    const { name, repository } = job
    const { commit } = revision
    const cancel = new AbortController()
    const earlier = findLender(job, owner)
    const lender = earlier && hold(earlier)
    const making = makeInstall({ ...job, signal: cancel.signal }, revision, earlier?.made?.slot)
    const startedAtMs = Date.now()
    const expiresAtMs = startedAtMs + MAX_AGE_MS
    const kept: Kept = {
      name,
      repository,
      served: Object.keys(job.policy.repositories),
      key: keyOf(job),
      commit,
      owner,
      expiresAtMs,
      making,
      cancel,
      holders: 1,
    }
    void making
      .then(
        (install) => {
          kept.made = install
          const mayPass = install.gaps.some(({ cause }) => ['failed', 'not-found'].includes(cause))
          if (!install.failure && !mayPass) return
          const ageMs = Math.max(
            MIN_FAILURE_AGE_MS,
            FAILURE_AGE_FACTOR * (Date.now() - startedAtMs),
          )
          kept.expiresAtMs = Date.now() + ageMs
        },
        () => letGo((each) => each === kept),
      )
      .finally(() => lender?.[Symbol.dispose]())
    list.unshift(kept)
    const surplus = list
      .filter((each) => each.name === name && each.owner === owner)
      .slice(MAX_PER_REPOSITORY)
    letGo((each, index) => index >= MAX_KEPT || surplus.includes(each))
    return kept
  }

  const mayUse = (kept: Kept, ticketId?: number) =>
    kept.owner === undefined || kept.owner === ticketId

  const candidates = (job: Job, ticketId?: number) =>
    list.filter((kept) => kept.key === keyOf(job) && mayUse(kept, ticketId))

  // A cache may hold packages that were compiled against one image's libraries.
  const findLender = ({ name, image }: Job, ticketId?: number) =>
    list.find(
      (kept) =>
        kept.name === name &&
        mayUse(kept, ticketId) &&
        kept.made &&
        kept.made.slot.online.image?.digest === image?.digest,
    )

  /** Holds the kept install that is right for a revision, if there is one. */
  async function find(job: Job, revision: Revision, held: DisposableStack, among: Kept[]) {
    for (const kept of among) held.use(hold(kept))
    for (const kept of among) {
      const install = await unlessAborted(kept.making, job.signal)
      if (!(await areUnchanged(install.slot.mirror, install.inputs, install.revision, revision)))
        continue
      if (list.includes(kept)) list = [kept, ...list.filter((each) => each !== kept)]
      return install
    }
    return undefined
  }

  async function obtain(job: Job, revision: Revision, held: DisposableStack): Promise<Install> {
    letGo(({ expiresAtMs }) => expiresAtMs < Date.now())
    const found = await find(job, revision, held, candidates(job, job.ticketId))
    if (found) return found
    // The default branch goes first. Its install may well fit, and it serves later Tickets too.
    const head = { commit: job.base.commit }
    if (job.isDefaultBranch) {
      const isKept = await find(job, head, held, candidates(job))
      const underWay = candidates(job).find(({ commit }) => commit === head.commit)
      if (!isKept && !underWay) held.use(hold(start(job, head)))
      const shared = await find(job, revision, held, candidates(job))
      if (shared) return shared
    }
    const own = start(job, revision, job.ticketId)
    held.use(hold(own))
    return unlessAborted(own.making, job.signal)
  }

  return {
    async stage(job, revision, slot) {
      using held = new DisposableStack()
      const install = await obtain(job, revision, held)
      await stageCopy(install, slot, job.signal)
      for (const host of install.slot.blocked) slot.blocked.add(host)
      return install
    },
    obey({ repositories }) {
      letGo(
        ({ name, repository, expiresAtMs, served, made }) =>
          expiresAtMs < Date.now() ||
          (Boolean(made?.gaps.some(({ cause }) => cause === 'not-allowed')) &&
            Object.keys(repositories).some((each) => !served.includes(each))) ||
          (!isUpload(name) && !isDeepStrictEqual(repository, repositories[name])),
      )
    },
    forget: (name) => letGo((kept) => kept.name === name),
    async [Symbol.asyncDispose]() {
      letGo(() => true)
      while (removals.size > 0) await Promise.all(removals)
    },
  }
}

async function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  signal.throwIfAborted()
  const aborted = Promise.withResolvers<never>()
  using _listener = addAbortListener(signal, () => aborted.reject(signal.reason))
  return await Promise.race([promise, aborted.promise])
}
