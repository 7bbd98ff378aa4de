// The process inside an agent's sandbox. It does what the host's lines say, in their order.
import { createInterface } from 'node:readline'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { HostLine, Request } from '../protocol.ts'
import { boot } from './boot.ts'
import { answerHostTool } from './host-tool.ts'
import { tellHost } from './host.ts'
import { openSession } from './open-session.ts'
import { reportEvents } from './report-events.ts'
import { sendSnapshot } from './send-snapshot.ts'
import { makeSteering, type Steering } from './steering.ts'

// An agent that tidies up with `pkill node` should not end itself.
process.title = 'remit-agent'

let ctx: Context
let session: { agent: Agent; steering: Steering } | undefined

function opened() {
  if (!session) throw new Error('No session is open.')
  return session
}

async function answer(request: Request): Promise<{ read?: string[] }> {
  switch (request.type) {
    case 'boot':
      ctx = await boot(request)
      reportEvents(ctx)
      return {}
    case 'open': {
      if (session) throw new Error('A session is already open.')
      const agent = await openSession(ctx, request)
      session = { agent, steering: makeSteering(ctx, agent) }
      return {}
    }
    case 'snapshot':
      return { read: await sendSnapshot(ctx, opened().agent) }
    case 'cancel':
      await session?.steering.cancel(request.reason)
      return {}
  }
}

for await (const text of createInterface({ input: process.stdin })) {
  const line: HostLine = JSON.parse(text)
  if (line.type === 'tool-answer') answerHostTool(line.call, line.result)
  else if (line.type === 'send') opened().steering.send(line.messages)
  else {
    try {
      tellHost({ type: 'done', ...(await answer(line)) })
    } catch (error) {
      tellHost({ type: 'failed', message: error instanceof Error ? error.message : String(error) })
    }
  }
}
process.exit()
