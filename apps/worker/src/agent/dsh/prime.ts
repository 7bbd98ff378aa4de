import { readFile, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import { toUserMessage } from './messages.ts'
import { logPath, openSession } from './open-session.ts'

/**
 * Takes a turn in a throwaway session, and another after resuming one, so that all the code of a
 * first step has been loaded and compiled. The gateway answers these itself.
 */
export async function prime(ctx: Context): Promise<void> {
  await takeTurn(ctx, await takeTurn(ctx))
}

async function takeTurn(ctx: Context, logBase64?: string): Promise<string> {
  const session = { id: 'priming', model: 'none', effort: 'low', systemPrompt: 'None.' } as const
  const handle = await openSession(ctx, { ...session, logBase64 })
  const { agent } = handle
  agent.steer(toUserMessage({ id: crypto.randomUUID(), text: 'Ready?', from: 'person' }))
  await agent.whenIdle()
  await ctx.sessions.flush(agent.session)
  await handle.dispose()

  const path = logPath(ctx, agent.session.id)
  const log = await readFile(path, 'base64')
  await rm(dirname(path), { recursive: true })
  return log
}
