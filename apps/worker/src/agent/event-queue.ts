import { setImmediate } from 'node:timers/promises'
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
  /** Unsettled while the reader has events in hand. */
  let busy: PromiseWithResolvers<void> | undefined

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
    try {
      while (queued.length > 0 || !isOver) {
        const next = queued.shift()
        if (next) {
          queuedBytes -= next.bytes
          busy ??= Promise.withResolvers()
          yield next.event
        } else {
          rest()
          await arrival.promise
        }
      }
    } finally {
      rest()
    }
  }

  function rest() {
    busy?.resolve()
    busy = undefined
  }

  /** Resolves once the reader, if there is one, has dealt with every event so far. */
  async function caughtUp() {
    await setImmediate()
    await busy?.promise
  }

  return { push, caughtUp, events: { [Symbol.asyncIterator]: read } }
}
