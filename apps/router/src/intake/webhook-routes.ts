import { describeError, type Trigger } from '@remit/core'
import { storeTriggers } from '@remit/core/store'
import type { FastifyPluginAsync } from 'fastify'
import type { RouterServices } from '../services.ts'
import { within } from '../within.ts'
import { groupCommit } from './group-commit.ts'
import { unlessFlooded } from './unless-flooded.ts'

/** Several times the largest event that concerns us, and small enough to hash for anyone. */
const MAX_BODY_BYTES = 2 * 1024 * 1024

/** A sender that is kept waiting hangs up, and then learns nothing. */
const STORE_DEADLINE_MS = 2500

export const webhookRoutes =
  ({ store, sources, log }: RouterServices): FastifyPluginAsync =>
  async (routes) => {
    const intake = { db: store.db, enqueue: unlessFlooded((jobs) => store.enqueue(jobs)) }
    const commit = groupCommit((triggers: Trigger[]) => storeTriggers(intake, triggers))

    // A signature covers the bytes as they were sent.
    routes.removeAllContentTypeParsers()
    routes.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) =>
      done(null, body),
    )

    for (const source of sources) {
      routes.post<{ Body: Buffer | undefined }>(
        `/${source.name}`,
        { bodyLimit: MAX_BODY_BYTES },
        async ({ headers, body = Buffer.alloc(0) }, reply) => {
          const result = await source.receive({ headers, body })
          try {
            if (result.triggers.length > 0) await within(STORE_DEADLINE_MS, commit(result.triggers))
          } catch (error) {
            log.error({ error: describeError(error) }, 'could not store a delivery')
            return reply.code(503).send({ message: 'The database is unavailable. Send it again.' })
          }
          return reply.code(result.status).send(result.body)
        },
      )
    }
  }
