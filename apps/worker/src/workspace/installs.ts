import { addAbortListener } from 'node:events'
import { isDeepStrictEqual } from 'node:util'
import { isUpload, type Policy, type RepositoryPolicy } from '@remit/core'
import type { Failure } from './commands.ts'
import { areUnchanged, type Inputs, type Revision } from './inputs.ts'
import { makeInstall, stageCopy, type Install, type Job } from './install.ts'
import { replaceStaged, type Slot } from './slots.ts'

/** Packages that no lockfile pins are this much out of date at most. */
export const MAX_AGE_MS = 24 * 60 * 60 * 1000
/** A failure may pass, so it is remembered only for the steps of one submission. */
const MAX_FAILURE_AGE_MS = 60_000
/** The one before the latest still serves Tickets that started before the default branch moved. */
const MAX_PER_REPOSITORY = 2
const MAX_KEPT = 16

/** The installs that this worker has made of default branches. */
export interface Installs extends AsyncDisposable {
  /** Puts what `prepare` makes of a revision beside the slot's worktree, and runs it only if it must. */
  stage(job: Job, revision: Revision, slot: Slot): Promise<Staged>
  /** Lets go of the old ones, and of those that were made under another Policy than this. */
  obey(policy: Policy): void
  forget(name: string): void
}

export interface Staged {
  inputs: Inputs
  failure: Failure | null
}

interface Kept {
  name: string
  repository: RepositoryPolicy
  /** The repositories that the Policy served when it was made. */
  served: string[]
  key: string
  commit: string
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

  function start(job: Job, earlier?: Kept): Kept {
    const { name, repository, base } = job
    const cancel = new AbortController()
    const lender = earlier && hold(earlier)
    const { commit } = base
    const making = makeInstall({ ...job, signal: cancel.signal }, { commit }, earlier?.made?.slot)
    const expiresAtMs = Date.now() + MAX_AGE_MS
    const kept: Kept = {
      name,
      repository,
      served: Object.keys(job.policy.repositories),
      key: keyOf(job),
      commit,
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
          if (install.failure || mayPass) kept.expiresAtMs = Date.now() + MAX_FAILURE_AGE_MS
        },
        () => letGo((each) => each === kept),
      )
      .finally(() => lender?.[Symbol.dispose]())
    list.unshift(kept)
    const surplus = list.filter((each) => each.name === name).slice(MAX_PER_REPOSITORY)
    letGo((each, index) => index >= MAX_KEPT || surplus.includes(each))
    return kept
  }

  const candidates = (job: Job) => list.filter(({ key }) => key === keyOf(job))
  // A cache may hold packages that were compiled against one image's libraries.
  const lender = ({ name, image }: Job) =>
    list.find(
      (kept) =>
        kept.name === name && kept.made && kept.made.slot.online.image?.digest === image?.digest,
    )

  /** Holds the kept install that is right for a revision, if there is one. */
  async function find(
    job: Job,
    revision: Revision,
    held: DisposableStack,
    among = candidates(job),
  ) {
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

  async function share(job: Job, revision: Revision, held: DisposableStack) {
    letGo(({ expiresAtMs }) => expiresAtMs < Date.now())
    const found = await find(job, revision, held)
    if (found || !job.isDefaultBranch) return found
    const { commit } = job.base
    if (revision.commit !== commit && (await find(job, { commit }, held))) return undefined
    const underWay = candidates(job).find((kept) => kept.commit === commit)
    return find(job, revision, held, [underWay ?? start(job, lender(job))])
  }

  return {
    async stage(job, revision, slot) {
      using held = new DisposableStack()
      let install = await share(job, revision, held)
      if (install) await stageCopy(install, slot, job.signal)
      else {
        const earlier = lender(job)
        if (earlier) held.use(hold(earlier))
        install = await makeInstall(job, revision, earlier?.made?.slot)
        await replaceStaged(slot, held.use(install.slot).offline.slotDir)
      }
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

export async function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  signal.throwIfAborted()
  const aborted = Promise.withResolvers<never>()
  using _listener = addAbortListener(signal, () => aborted.reject(signal.reason))
  return await Promise.race([promise, aborted.promise])
}
