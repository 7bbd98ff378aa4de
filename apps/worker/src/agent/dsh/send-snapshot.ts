import { existsSync, readFileSync } from 'node:fs'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import { tellHost } from './host.ts'
import { readIds } from './messages.ts'
import { logPath } from './open-session.ts'

const PIECE_BYTES = 512 * 1024
const USER_MESSAGE = '\n{"type":"user/message"'

/** Sends the log to the host, and returns the ids of the messages that it shows as read. */
export async function sendSnapshot(ctx: Context, agent: Agent): Promise<string[]> {
  await ctx.sessions.flush(agent.session)
  const path = logPath(ctx, agent.session.id)
  // DSH writes no file until the first event.
  if (agent.session.events.length === 0 && !existsSync(path)) return []

  // A turn may be appending even now, so the last line can be torn, and memory is ahead of the file.
  const file = readFileSync(path)
  const log = file.subarray(0, file.lastIndexOf('\n') + 1)
  for (let start = 0; start < log.length; start += PIECE_BYTES) {
    tellHost({ type: 'log', base64: log.toString('base64', start, start + PIECE_BYTES) })
  }
  return readIds([...userMessages(log)])
}

function* userMessages(log: Buffer): Generator<SessionEvent> {
  for (let at = log.indexOf(USER_MESSAGE); at >= 0; at = log.indexOf(USER_MESSAGE, at + 1)) {
    yield JSON.parse(log.toString('utf8', at, log.indexOf('\n', at + 1)))
  }
}
