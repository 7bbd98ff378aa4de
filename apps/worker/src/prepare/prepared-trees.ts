import { isDeepStrictEqual } from 'node:util'
import type { Policy, RepositoryPolicy } from '@remit/core'
import type { Slot } from '../slots/slots.ts'

/** Packages that no lockfile pins are this much out of date at most. */
const MAX_AGE_MS = 24 * 60 * 60 * 1000

/** A slot in which `prepare` has run, and that is from then on only ever mounted read-only. */
export interface Tree extends Disposable {
  slot: Slot
}

/** The latest prepared tree of each repository. A slot goes once nobody holds its tree. */
export interface PreparedTrees extends Disposable {
  /** `key` stands for all that `prepare` was shown. */
  borrow(name: string, key: string): Tree | undefined
  /** Takes the slot over, and lends it back. */
  keep(name: string, key: string, repository: RepositoryPolicy, slot: Slot): Tree
  /** Lets go of the old ones, and of those that were made under another Policy than this. */
  obey(policy: Policy): void
}

interface Kept {
  key: string
  repository: RepositoryPolicy
  madeAtMs: number
  lend(): Tree
  own: Tree
}

export function makePreparedTrees(): PreparedTrees {
  const trees = new Map<string, Kept>()

  function letGo(name: string) {
    trees.get(name)?.own[Symbol.dispose]()
    trees.delete(name)
  }

  return {
    borrow(name, key) {
      const kept = trees.get(name)
      return kept?.key === key ? kept.lend() : undefined
    },
    keep(name, key, repository, slot) {
      let holders = 0
      function lend(): Tree {
        holders++
        return {
          slot,
          [Symbol.dispose]() {
            if (--holders === 0) slot[Symbol.dispose]()
          },
        }
      }
      letGo(name)
      trees.set(name, { key, repository, madeAtMs: Date.now(), lend, own: lend() })
      return lend()
    },
    obey({ repositories }) {
      for (const [name, { repository, madeAtMs }] of trees) {
        const isOld = madeAtMs < Date.now() - MAX_AGE_MS
        if (isOld || !isDeepStrictEqual(repository, repositories[name])) letGo(name)
      }
    },
    [Symbol.dispose]() {
      for (const name of trees.keys()) letGo(name)
    },
  }
}
