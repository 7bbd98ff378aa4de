import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import { defineTool } from '@deepseek-ai/dsh-tools'
import { textOf, textOutput } from './text-output.ts'

const REMIND_AFTER_STEPS = 15
const OPEN = 'Open items:\n'

/** A to-do list that lives in the log, and a reminder when its open items are forgotten. */
export function keepTodoList(ctx: Context, agent: Agent): void {
  let open = ''
  let untouchedSteps = 0

  function follow({ type, data }: SessionEvent) {
    if (type === 'assistant/message') untouchedSteps++
    if (type !== 'tool/result' || data.meta !== 'todo') return
    const text = textOf(data.message.content[0].content)
    open = text.startsWith(OPEN) ? text : ''
    untouchedSteps = 0
  }
  agent.session.events.forEach(follow)
  ctx.on('session/event', (_session, event) => follow(event))

  ctx.tools.register(
    defineTool({
      name: 'todo_write',
      description: 'Replace your to-do list. Only for work of many parts.',
      parameters: {
        todos: {
          type: 'array',
          required: true,
          items: {
            type: 'object',
            additionalProperties: false,
            properties: {
              content: { type: 'string', required: true },
              status: {
                type: 'string',
                required: true,
                enum: ['pending', 'in_progress', 'completed'],
              },
            },
          },
        },
      },
      output: { ...textOutput, presentationMeta: () => 'todo' },
      async execute({ todos }) {
        const items = todos.filter(({ status }) => status !== 'completed')
        if (items.length === 0) return 'Nothing is open.'
        return OPEN + items.map(({ content }) => `- ${content}`).join('\n')
      },
    }),
  )

  ctx.on('tools/post-execute', async ({ name }, result, next) => {
    if (!open || untouchedSteps < REMIND_AFTER_STEPS || name === 'todo_write') return next()
    const text = `\n<notice>\nYour to-do list is untouched for ${untouchedSteps} steps. Update it, or get back to it. ${open}\n</notice>`
    untouchedSteps = 0
    return { kind: 'accept', content: [...result.content, { type: 'text', text }] }
  })
}
