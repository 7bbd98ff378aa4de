import { once } from 'node:events'
import { statSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { describeError, type Policy, type RepositoryPolicy } from '@remit/core'
import type { RunServices } from '../services.ts'
import { openAgentSlot, type AgentSlot } from '../slots/agent-slot.ts'
import type { Checkout } from '../worktree/worktree.ts'
import { fillSpare } from './fill-spare.ts'

/** The Run that asked for a spare gets to start first. */
const HEAD_START_MS = 1000

export interface SpareSettings {
  /** How many repositories have one: the most recently used. */
  spares: number
  spareMinutes: number
}

/** Sandboxes that are started ahead, one for a repository, and that no agent has worked in. */
export interface Spares extends AsyncDisposable {
  /** The repository's spare, if one is ready and was made under this Policy. It is the caller's. */
  take(name: string, repository: RepositoryPolicy): AgentSlot | undefined
  /** The default branch, as it was when the repository's spare was asked for. */
  branchOf(name: string): string | undefined
  /** Has one made on this checkout of the default branch. */
  want(name: string, repository: RepositoryPolicy, checkout: Checkout): void
  /** Lets go of those whose repository this Policy describes otherwise, or not at all. */
  obey(policy: Policy): void
}

interface Spare {
  repository: RepositoryPolicy
  checkout: Checkout
  idle: NodeJS.Timeout
  release: AbortController
  /** Set once it is ready. Gives the slot away, unless something has happened to it. */
  handOver?: () => AgentSlot | undefined
}

export function makeSpares(
  services: Omit<RunServices, 'spares'>,
  { spares: most, spareMinutes }: SpareSettings,
): Spares {
  const { log, secrets } = services
  /** The least recently wanted first. */
  const spares = new Map<string, Spare>()
  const lives = new Set<Promise<void>>()

  function letGo(name: string) {
    const spare = spares.get(name)
    clearTimeout(spare?.idle)
    spare?.release.abort()
    spares.delete(name)
  }

  async function keep(name: string, spare: Spare) {
    const { repository, checkout } = spare
    const { signal } = spare.release
    await sleep(HEAD_START_MS, null, { signal })
    await using owned = new AsyncDisposableStack()
    const slot = owned.use(await openAgentSlot(services, name, repository))
    const mounted = identify(slot)
    slot.ahead = await fillSpare({ ...services, name, repository, signal }, slot, checkout)
    const agent = await slot.agent
    signal.throwIfAborted()
    spare.handOver = () => {
      if (!agent.isAlive() || identify(slot) !== mounted) return undefined
      void owned.move()
      return slot
    }
    log.info({ repository: name, commit: checkout.commit }, 'a spare is ready')
    await once(signal, 'abort')
  }

  function start(name: string, repository: RepositoryPolicy, checkout: Checkout): Spare {
    const idle = setTimeout(() => {
      log.info({ repository: name }, 'a spare was not needed, and is let go')
      letGo(name)
    }, spareMinutes * 60_000)
    const spare = { repository, checkout, idle, release: new AbortController() }
    const life = keep(name, spare)
      .catch((error: unknown) => {
        if (spare.release.signal.aborted) return
        letGo(name)
        const fields = { repository: name, error: secrets.mask(describeError(error)) }
        log.warn(fields, 'a spare could not be made')
      })
      .finally(() => lives.delete(life))
    lives.add(life)
    return spare
  }

  return {
    take(name, repository) {
      const spare = spares.get(name)
      if (!spare?.handOver) return undefined
      const slot = isDeepStrictEqual(spare.repository, repository) ? spare.handOver() : undefined
      letGo(name)
      return slot
    },
    branchOf: (name) => spares.get(name)?.checkout.branch,
    want(name, repository, checkout) {
      const known = spares.get(name)
      const fits =
        known?.checkout.commit === checkout.commit &&
        isDeepStrictEqual(known.repository, repository)
      if (fits) {
        known.idle.refresh()
        spares.delete(name)
      } else letGo(name)
      if (most > 0) spares.set(name, fits ? known : start(name, repository, checkout))
      for (const oldest of spares.keys()) if (spares.size > most) letGo(oldest)
    },
    obey({ repositories }) {
      for (const [name, { repository }] of spares) {
        if (!isDeepStrictEqual(repository, repositories[name])) letGo(name)
      }
    },
    async [Symbol.asyncDispose]() {
      most = 0
      for (const name of spares.keys()) letGo(name)
      await Promise.all(lives)
    },
  }
}

/** A sandbox goes on seeing a directory that was deleted, and not the one made in its place. */
const identify = ({ offline: { slotDir, objectsDir } }: AgentSlot) =>
  [slotDir, objectsDir]
    .map((dir) => statSync(dir, { throwIfNoEntry: false }))
    .map((stats) => `${stats?.ino}@${stats?.birthtimeMs}`)
    .join()
