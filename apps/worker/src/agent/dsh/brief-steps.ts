import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import { writeLedger } from './ledger.ts'
import { listSkills } from './list-skills.ts'

/** Each is logged under its own name, apart from people's messages. */
type Brief = 'remit-nudge' | 'remit-ledger' | 'repository-skills'

/**
 * Adds to a step what the agent should know by then: the repository's skills, the ledger after a
 * compaction, and the host's nudge. Unlike a message, none of these causes a step.
 */
export function briefSteps(ctx: Context, agent: Agent): { nudge(text: string): void } {
  const due = new Set<string>(['repository-skills'])
  let nudge: string | null = null

  function follow({ type, data }: SessionEvent) {
    if (type === 'compaction/summary') due.add('remit-ledger').add('repository-skills')
    if (type === 'user/message' && data.source.kind === 'plugin') due.delete(data.source.plugin)
  }
  agent.session.events.forEach(follow)
  ctx.on('session/event', (_session, event) => follow(event))

  ctx.on('agent/pre-step', async (_step, next) => {
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    const briefs: [Brief, string | null][] = [
      ['repository-skills', due.delete('repository-skills') ? await listSkills() : null],
      ['remit-ledger', due.delete('remit-ledger') ? await writeLedger(agent.session.events) : null],
      // A person's message starts a new turn, with new limits.
      [
        'remit-nudge',
        decision.messages.some(({ source }) => source.kind === 'user') ? null : nudge,
      ],
    ]
    nudge = null
    const messages = briefs.flatMap(([plugin, text]) =>
      text
        ? createUserMessage({
            content: [{ type: 'text', text }],
            source: { kind: 'plugin', plugin },
          })
        : [],
    )
    return { kind: 'enter', messages: [...decision.messages, ...messages] }
  })

  return { nudge: (text) => void (nudge = text) }
}
