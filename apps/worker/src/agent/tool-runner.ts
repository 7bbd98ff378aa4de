import { z } from 'zod'
import type { AgentTool, ToolResult } from './agent-tool.ts'
import type { ToolCall, ToolSchema } from './protocol.ts'

/** DSH makes one call at a time; only calls that a cancel left behind can add to that. */
const MAX_OPEN_CALLS = 8

export function toolSchema({ name, description, parameters }: AgentTool): ToolSchema {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(parameters, { io: 'input' })
  return { name, description, parameters: schema }
}

/** Runs the host's tools for the agent, one at a time, trusting nothing in a call. */
export function makeToolRunner(
  tools: () => readonly AgentTool[],
  listener: {
    /** Resolves when a call may start. */
    ready: () => Promise<void>
    onAnswer: (call: number, result: ToolResult) => void
    onError: (name: string, error: unknown) => void
  },
) {
  let controller = new AbortController()
  let last = Promise.resolve()
  let openCalls = 0

  async function run({ name, args, callId }: ToolCall, signal: AbortSignal): Promise<ToolResult> {
    const tool = tools().find((candidate) => candidate.name === name)
    if (!tool) return { text: 'There is no such tool.', isError: true }
    try {
      const parsed = await tool.parameters.safeParseAsync(args)
      if (!parsed.success) return { text: z.prettifyError(parsed.error), isError: true }
      await listener.ready()
      signal.throwIfAborted()
      return await tool.run(parsed.data, callId, signal)
    } catch (error) {
      if (!signal.aborted) listener.onError(name, error)
      return { text: `${name} failed inside Remit, through no fault of yours.`, endsTurn: true }
    }
  }

  return {
    call: (call: ToolCall) => {
      if (++openCalls > MAX_OPEN_CALLS) throw new Error('it made too many tool calls at once')
      const { signal } = controller
      last = last.then(async () => {
        listener.onAnswer(call.call, await run(call, signal))
        openCalls--
      })
    },
    /** Aborts the calls made so far. */
    abort: (reason: string) => {
      controller.abort(new Error(reason))
      controller = new AbortController()
    },
  }
}
