import type { AgentEvent } from './protocol.ts'

const MAX_QUEUED_BYTES = 64 * 1024 ** 2

/**
 * Holds events for one reader, who may leave a loop over them and start another. It cannot push
 * back on the sandbox, because the reader may be waiting for a snapshot further down the same pipe.
 */
export function makeEventQueue() {
  const queued: { event: AgentEvent; bytes: number }[] = []
  let queuedBytes = 0
  let arrival = Promise.withResolvers<void>()
  let isOver = false

  function push(event: AgentEvent, bytes = 0) {
    if (isOver) return
    if (bytes > 0 && queuedBytes + bytes > MAX_QUEUED_BYTES) {
      throw new Error('it wrote events faster than they were read')
    }
    isOver = event.type === 'exited'
    queued.push({ event, bytes })
    queuedBytes += bytes
    arrival.resolve()
    arrival = Promise.withResolvers()
  }

  async function* read(): AsyncGenerator<AgentEvent> {
    while (queued.length > 0 || !isOver) {
      const next = queued.shift()
      if (next) {
        queuedBytes -= next.bytes
        yield next.event
      } else await arrival.promise
    }
  }

  return { push, events: { [Symbol.asyncIterator]: read } }
}
