import { collectDefaultMetrics, Gauge, Registry } from 'prom-client'
import type { RouterServices } from '../services.ts'
import { readActivity } from './read-status.ts'

/** Remit's own figures come from the database, so every router reports the same ones. */
export function makeMetrics(services: RouterServices) {
  const registry = new Registry()
  collectDefaultMetrics({ register: registry })
  const gauge = (name: string, help: string, ...labelNames: string[]) =>
    new Gauge({ name: `remit_${name}`, help, labelNames, registers: [registry] })
  const backlog = gauge('backlog', 'What is under way, or waits its turn.', 'stage')
  const sourceUp = gauge('source_up', '0 while a Source is down.', 'source')
  const slots = gauge('worker_slots', 'The slots of the live workers.')
  const paused = gauge('paused', '1 while all work is held.')

  return {
    contentType: registry.contentType,
    async metrics() {
      const now = await readActivity(services)
      for (const [stage, count] of Object.entries(now.queue)) backlog.set({ stage }, count)
      for (const { name, problem } of now.sources) sourceUp.set({ source: name }, problem ? 0 : 1)
      slots.set(now.workers.reduce((total, worker) => total + worker.slots, 0))
      paused.set(now.paused ? 1 : 0)
      return registry.metrics()
    },
  }
}
