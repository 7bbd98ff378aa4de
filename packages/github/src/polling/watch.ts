import type { z } from 'zod'
import type { Quota } from '../api/allowance.ts'
import type { Answer, Parameters } from '../api/connect.ts'
import type { Api } from '../api/make-api.ts'
import { isRefusal } from '../api/refusal.ts'

const PAGE_SIZE = 100
/** A refusal counts against the rate limit each time. */
const KEEP_FORBIDDEN_MS = 10 * 60_000

/** What one poll has cost, and when by GitHub's clock it began. */
export interface Tally {
  charged: number
  quota: Quota | null
  beganAtMs: number
}

/** Reads one repository again and again. What has not changed comes from memory, and is free. */
export interface Watch {
  /** `path` is under the repository's own. */
  get<Value>(path: string, parameters: Parameters, schema: z.ZodType<Value>): Promise<Value>
  /** Every page of a list. */
  list<Item>(path: string, parameters: Parameters, page: z.ZodType<Item[]>): Promise<Item[]>
  /** Empty if Remit was not given the permission. */
  listIfPermitted: Watch['list']
  tally(): Tally
  /** Forgets whatever this poll did not ask for. After a failure, what it did read is kept. */
  endPoll(): void
}

type Kept = Pick<Answer, 'data' | 'etag' | 'lastPage'>

export function makeWatch(api: Api, repository: string, signal: AbortSignal): Watch {
  let earlier = new Map<string, Kept>()
  let current = new Map<string, Kept>()
  const blank = (): Tally => ({ charged: 0, quota: null, beganAtMs: Infinity })
  let tally = blank()
  const forbiddenUntil = new Map<string, number>()

  async function read(path: string, parameters: Parameters): Promise<Kept> {
    signal.throwIfAborted()
    const key = JSON.stringify([path, parameters])
    const known = current.get(key) ?? earlier.get(key)
    const answer = await api.request(repository, `GET /repos/{owner}/{repo}${path}`, {
      ...parameters,
      headers: known?.etag ? { 'if-none-match': known.etag } : {},
    })
    tally = {
      charged: tally.charged + (answer.unchanged ? 0 : 1),
      quota: answer.quota,
      beganAtMs: Math.min(tally.beganAtMs, answer.answeredAtMs),
    }
    const kept = answer.unchanged && known ? known : answer
    current.set(key, kept)
    return kept
  }

  const watch: Watch = {
    get: async (path, parameters, schema) => schema.parse((await read(path, parameters)).data),
    async list(path, parameters, schema) {
      const items = []
      for (let page = 1; ; page++) {
        const { data, lastPage } = await read(path, { ...parameters, per_page: PAGE_SIZE, page })
        const found = schema.parse(data)
        items.push(...found)
        // A full page's ETag says nothing of whether another has come to follow it.
        if (lastPage === null && found.length < PAGE_SIZE) return items
      }
    },
    async listIfPermitted(path, parameters, schema) {
      if ((forbiddenUntil.get(path) ?? 0) > Date.now()) return []
      return watch.list(path, parameters, schema).catch((error: unknown) => {
        if (!isRefusal(error, 403)) throw error
        forbiddenUntil.set(path, Date.now() + KEEP_FORBIDDEN_MS)
        return []
      })
    },
    tally: () => tally,
    endPoll() {
      earlier = current
      current = new Map()
      tally = blank()
    },
  }
  return watch
}
