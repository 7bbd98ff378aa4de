const HOUR_MS = 3_600_000

/** Counts uses over a sliding hour. `take` gives null, or else the time when one is free again. */
export function makeHourlyAllowance(uses: number) {
  let times: number[] = []
  return {
    take(now: number): number | null {
      times = times.filter((time) => time > now - HOUR_MS)
      const [oldest = now] = times
      if (times.length >= uses) return oldest + HOUR_MS
      times.push(now)
      return null
    },
  }
}
