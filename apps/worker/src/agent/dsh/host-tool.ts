import { addAbortListener } from 'node:events'
import type { ToolDefinition } from '@deepseek-ai/dsh-tools'
import type { ToolResult } from '../agent-tool.ts'
import type { ToolSchema } from '../protocol.ts'
import { tellHost } from './host.ts'

const waiting = new Map<number, (result: ToolResult) => void>()
let calls = 0

/** A tool that passes its calls to the host, which also checks their arguments. */
export function hostTool(schema: ToolSchema): ToolDefinition {
  return {
    ...schema,
    output: {
      schema: { type: 'string' },
      render: (_args, text) => (typeof text === 'string' ? [{ type: 'text', text }] : []),
    },
    async execute(args, exec) {
      const call = ++calls
      const { promise, resolve } = Promise.withResolvers<ToolResult>()
      waiting.set(call, resolve)
      tellHost({ type: 'call-tool', call, callId: exec.callId, name: schema.name, args })
      const listener = addAbortListener(exec.signal, () =>
        resolve({ text: 'The turn was cancelled before this call returned.', isError: true }),
      )
      const { text, isError, endsTurn } = await promise
      listener[Symbol.dispose]()
      waiting.delete(call)

      if (endsTurn) exec.concludeTurn()
      else if (isError) throw new Error(text)
      return text
    },
  }
}

/** An answer to a call that was cancelled meanwhile is dropped. */
export function answerHostTool(call: number, result: ToolResult): void {
  waiting.get(call)?.(result)
}
