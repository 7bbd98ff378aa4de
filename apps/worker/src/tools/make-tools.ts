import type { Notice } from '@remit/core'
import type { Ticket } from '@remit/core/store'
import { z } from 'zod'
import { defineTool, type AgentTool, type ToolResult } from '../agent/agent.ts'
import { submit } from '../publish/submit.ts'
import type { Session } from '../runs/session.ts'

const markdown = z.string().trim().min(1)
const keepWorking = z.boolean().optional().describe('Go on instead of ending your turn.')

/** The tools through which an agent reaches people. They wait for the session to exist. */
export function makeTools(ready: Promise<Session>) {
  let running: Promise<unknown> = Promise.resolve()

  function tool<Parameters extends z.ZodObject>(
    definition: Omit<AgentTool<Parameters>, 'run'>,
    use: (session: Session, args: z.output<Parameters>, signal: AbortSignal) => Promise<ToolResult>,
  ) {
    return defineTool({
      ...definition,
      run(args, _callId, signal) {
        const result = ready.then((session) => use(session, args, signal))
        running = result.catch(() => {})
        return result
      },
    })
  }

  const all = [
    tool(
      {
        name: 'submit',
        description:
          'Publish your finished change and end your turn. Remit commits what is uncommitted, checks and verifies it, and opens or updates the pull request.',
        parameters: z.object({
          title: markdown.max(200).describe('Imperative, for the commit and the pull request.'),
          summary: markdown.describe('Markdown for the requester: what changed and why.'),
        }),
      },
      submit,
    ),
    tool(
      {
        name: 'reply',
        description: 'Answer the people in the thread, in Markdown.',
        parameters: z.object({ text: markdown, keepWorking }),
      },
      (session, { text, keepWorking }) =>
        post(session, !keepWorking, ({ spent }) => ({
          type: 'answer',
          text,
          spent: keepWorking ? null : spent,
        })),
    ),
    tool(
      {
        name: 'ask',
        description:
          'Ask for something that only a person can tell you. It does not wait: the answer comes later as a message.',
        parameters: z.object({ question: markdown, keepWorking }),
      },
      (session, { question, keepWorking }) => {
        session.turn.outcome = { kind: 'asked' }
        return post(session, !keepWorking, () => ({ type: 'question', text: question }))
      },
    ),
  ]

  /** `settled` resolves when no call is under way: a cancelled turn does not wait for its last. */
  return { all, settled: () => running }
}

async function post(session: Session, final: boolean, notice: (ticket: Ticket) => Notice) {
  await session.speak(notice, { final })
  session.turn.concluded = final
  return { text: 'Posted.', endsTurn: final }
}
