import { addAbortListener } from 'node:events'
import type { ToolDefinition } from '@deepseek-ai/dsh-tools'
import type { ToolResult } from '../agent-tool.ts'
import type { ToolSchema } from '../protocol.ts'
import { toolCalls } from './ask-host.ts'
import { textOutput } from './text-output.ts'

/** A tool that passes its calls to the host, which also checks their arguments. */
export function hostTool(schema: ToolSchema): ToolDefinition {
  const { name } = schema
  return {
    ...schema,
    output: textOutput,
    async execute(args, exec) {
      const { callId, signal } = exec
      const cancelled = Promise.withResolvers<ToolResult>()
      const listener = addAbortListener(signal, () =>
        cancelled.resolve({
          text: 'The turn was cancelled before this call returned.',
          isError: true,
        }),
      )
      const answer = toolCalls.ask((call) => ({ type: 'call-tool', call, callId, name, args }))
      const { text, isError, endsTurn } = await Promise.race([answer, cancelled.promise])
      listener[Symbol.dispose]()

      if (endsTurn) exec.concludeTurn()
      else if (isError) throw new Error(text)
      return text
    },
  }
}
