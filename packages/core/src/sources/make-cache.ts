const MAX_ENTRIES = 10_000

export interface Cache<Value> {
  /** Callers that ask at once share one load. A failure is not kept. */
  get(key: string, load: () => Promise<Value>): Promise<Value>
  forget(key: string): void
}

export function makeCache<Value>(keepMs: (value: Value) => number): Cache<Value> {
  const entries = new Map<string, { value: Promise<Value>; expiresAt: number }>()
  return {
    async get(key, load) {
      const askedAt = Date.now()
      const known = entries.get(key)
      if (known && known.expiresAt > askedAt) return known.value

      const entry = { value: load(), expiresAt: Infinity }
      entries.delete(key)
      entries.set(key, entry)
      for (const [oldest, { expiresAt }] of entries) {
        if (expiresAt > askedAt && entries.size <= MAX_ENTRIES) break
        entries.delete(oldest)
      }
      try {
        const value = await entry.value
        entry.expiresAt = askedAt + keepMs(value)
        return value
      } catch (error) {
        entry.expiresAt = 0
        throw error
      }
    },
    forget: (key) => void entries.delete(key),
  }
}
