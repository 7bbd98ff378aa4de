import { collectDefaultMetrics, Gauge, Registry } from 'prom-client'
import type { RouterServices } from '../services.ts'
import { FIGURES, readFigure } from './figures.ts'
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
  const figures = Object.entries(FIGURES).map(([name, figure]) => ({
    figure,
    metric: gauge(name, figure.help, ...(figure.label ? [figure.label] : [])),
  }))

  return {
    contentType: registry.contentType,
    async metrics() {
      const now = await readActivity(services)
      for (const [stage, count] of Object.entries(now.queue)) backlog.set({ stage }, count)
      for (const { name, problem } of now.sources) sourceUp.set({ source: name }, problem ? 0 : 1)
      slots.set(now.workers.reduce((total, worker) => total + worker.slots, 0))
      paused.set(now.paused ? 1 : 0)
      for (const { figure, metric } of figures) {
        const rows = await readFigure(services.store, figure)
        metric.reset()
        for (const { labels, value } of rows) metric.set(labels, value)
      }
      return registry.metrics()
    },
  }
}
