const QUIET_MS = 10_000

/** Says what is still going on when nothing has been shown for a while. Each wait is twice the last. */
export function makeHeartbeat(progress: (text: string) => void) {
  let current = { activity: 'working', sinceMs: Date.now(), quietMs: QUIET_MS }
  return {
    begin(activity: string) {
      current = { activity, sinceMs: Date.now(), quietMs: QUIET_MS }
    },
    tick() {
      const tookMs = Date.now() - current.sinceMs
      if (tookMs < current.quietMs) return
      progress(`  Still ${current.activity} (${Math.floor(tookMs / 1000)} s).`)
      current.quietMs = 2 * tookMs
    },
  }
}
