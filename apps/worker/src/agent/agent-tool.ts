import type { z } from 'zod'

export interface ToolResult {
  text: string
  isError?: boolean
  /** Ends the turn with no further model call, unless a message is waiting. Overrides `isError`. */
  endsTurn?: boolean
}

/** A tool that the model calls from inside the sandbox and that runs on the host. */
export interface AgentTool<Parameters extends z.ZodObject = z.ZodObject> {
  name: string
  description: string
  /** Shown to the model, and checked on the host before `run`. */
  parameters: Parameters
  /**
   * Calls run one at a time, and after the reader of the agent's events has dealt with the earlier
   * ones. The signal aborts when the turn is cancelled or the agent ends. If this throws, the turn
   * ends, the model is told only that the tool failed, and the host gets `tool-failed`.
   */
  run(args: z.output<Parameters>, callId: string, signal: AbortSignal): Promise<ToolResult>
}

/** Infers the arguments of `run` from `parameters`. */
export function defineTool<Parameters extends z.ZodObject>(tool: AgentTool<Parameters>): AgentTool {
  return tool
}
