import { setTimeout } from 'node:timers/promises'
import type { FastifyReply } from 'fastify'
import { ApiError } from './api-error.ts'

export interface Fault {
  /** Resolves when the first request meets the fault. */
  reached: Promise<void>
  /** Lets held requests go on, and ends the fault. */
  release(): void
}

interface Times {
  /** How many requests meet the fault. One by default; `Infinity` lasts until `release`. */
  times?: number
}

/** Runs before the request is acted on. It may wait, or throw an `ApiError` to refuse it. */
type Effect = (reply: FastifyReply, released: Promise<void>) => void | Promise<void>

export type Faults = ReturnType<typeof makeFaults>

/** A route is an OpenAPI operation, as in `POST /repos/{owner}/{repo}/pulls`, or `git push|fetch`. */
export function makeFaults(routes: string[]) {
  const armed: { route: string; left: number; meet(reply: FastifyReply): Promise<void> }[] = []
  const dropped = new WeakSet<FastifyReply>()

  function arm(route: string, { times = 1 }: Times, effect: Effect): Fault {
    if (!routes.includes(route)) {
      throw new Error(`The stand-in has no route "${route}". Use one of:\n${routes.join('\n')}`)
    }
    const reached = Promise.withResolvers<void>()
    const released = Promise.withResolvers<void>()
    const fault = {
      route,
      left: times,
      async meet(reply: FastifyReply) {
        fault.left--
        reached.resolve()
        await effect(reply, released.promise)
      },
    }
    armed.push(fault)
    return {
      reached: reached.promise,
      release() {
        fault.left = 0
        released.resolve()
      },
    }
  }

  const controls = {
    /** Keeps requests waiting, not yet acted on, until `release`. Holds all of them by default. */
    hold: (route: string, { times = Infinity, thenFail }: Times & { thenFail?: number } = {}) =>
      arm(route, { times }, async (_reply, released) => {
        await released
        if (thenFail) throw new ApiError(thenFail, 'Refused')
      }),

    delay: (route: string, options: Times & { ms: number }) =>
      arm(route, options, () => setTimeout(options.ms, undefined, { ref: false })),

    fail: (route: string, options: Times & { status?: number; message?: string } = {}) =>
      arm(route, options, () => {
        throw new ApiError(options.status ?? 502, options.message ?? 'Server Error')
      }),

    /** The secondary limit answers with `retry-after`; the primary one with its reset time. */
    rateLimit: (route: string, options: Times & { seconds?: number; primary?: boolean } = {}) =>
      arm(route, options, (reply) => {
        const { seconds = 1 } = options
        if (options.primary) {
          reply.header('x-ratelimit-remaining', 0)
          reply.header('x-ratelimit-reset', Math.ceil(Date.now() / 1000) + seconds)
          throw new ApiError(403, 'API rate limit exceeded')
        }
        reply.header('retry-after', seconds)
        throw new ApiError(403, 'You have exceeded a secondary rate limit.')
      }),

    /**
     * Answers 504, and acts on the request at `release`. GitHub gives up on a request after ten
     * seconds: docs.github.com/rest/using-the-rest-api/troubleshooting-the-rest-api#timeouts
     */
    timeOut: (route: string, options: Times = {}) =>
      arm(route, options, (reply, released) => {
        reply.hijack().raw.writeHead(504, { 'content-type': 'application/json' })
        reply.raw.end(JSON.stringify({ message: "We couldn't respond to your request in time." }))
        return released
      }),

    /** Acts on the request, then closes the connection without an answer. */
    dropResponse: (route: string, options: Times = {}) =>
      arm(route, options, (reply) => void dropped.add(reply)),
  }

  return {
    controls,
    /** Call before acting on a request. */
    async before(route: string, reply: FastifyReply): Promise<void> {
      await armed.find((fault) => fault.route === route && fault.left > 0)?.meet(reply)
    },
    /** Call in place of `reply.send`. */
    send(reply: FastifyReply, body: unknown): FastifyReply {
      if (reply.sent) return reply
      if (!dropped.has(reply)) return reply.send(body)
      reply.raw.destroy()
      return reply.hijack()
    },
  }
}
