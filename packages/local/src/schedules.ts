import { setTimeout } from 'node:timers/promises'
import { activeRules, coversRepository, type Listener } from '@remit/core'
import { CronExpressionParser } from 'cron-parser'
import { z } from 'zod'
import { scheduleFact } from './triggers.ts'

const CHECK_INTERVAL_MS = 2000
const MEMORY_KEY = 'schedules'

/** For each schedule in force, the time up to which its ticks have been stored. */
const memorySchema = z.record(z.string(), z.number()).default({})

/**
 * Stores a fact for each schedule whose tick has come. Ticks from before a Rule was switched on do
 * not count, and of those that passed while no router ran, only the last does.
 */
export async function fireSchedules(listener: Listener, nowMs: number): Promise<void> {
  const [policy, recalled] = await Promise.all([listener.policy(), listener.recall(MEMORY_KEY)])
  const before = memorySchema.parse(recalled)
  const after: typeof before = {}
  for (const rule of activeRules(policy)) {
    if (!rule.schedule) continue
    const key = `${rule.name} ${rule.schedule} ${rule.timezone}`
    const options = { currentDate: new Date(nowMs), tz: rule.timezone }
    const tick = CronExpressionParser.parse(rule.schedule, options).prev().toDate()
    const sinceMs = before[key] ?? nowMs
    after[key] = Math.max(sinceMs, tick.getTime())
    if (tick.getTime() <= sinceMs) continue
    const served = Object.keys(policy.repositories).filter((name) => coversRepository(rule, name))
    await listener.store(served.map((repository) => scheduleFact(rule.name, repository, tick)))
  }
  const keys = Object.keys({ ...before, ...after })
  if (keys.some((key) => before[key] !== after[key])) await listener.remember(MEMORY_KEY, after)
}

export async function keepSchedules(listener: Listener, signal: AbortSignal): Promise<void> {
  for (let isFirst = true; ; isFirst = false) {
    await fireSchedules(listener, Date.now())
    if (isFirst) await listener.report(null)
    await setTimeout(CHECK_INTERVAL_MS, null, { signal })
  }
}
