import { isPaused, pauseWork, resumeWork } from '@remit/core/store'
import type { FastifyPluginAsync } from 'fastify'
import { z } from 'zod'
import type { RouterServices } from '../services.ts'

const pauseState = z.object({ paused: z.boolean() })

export type PauseState = z.output<typeof pauseState>

export const pauseRoutes =
  ({ store }: RouterServices): FastifyPluginAsync =>
  async (api) => {
    api.get('/pause', async (): Promise<PauseState> => ({ paused: await isPaused(store) }))
    api.put('/pause', async ({ body }): Promise<PauseState> => {
      const { paused } = pauseState.parse(body)
      await (paused ? pauseWork(store, 'owner') : resumeWork(store))
      return { paused }
    })
  }
