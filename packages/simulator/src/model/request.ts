import type { IncomingHttpHeaders } from 'node:http'
import { z } from 'zod'

const message = z.looseObject({
  role: z.enum(['system', 'user', 'assistant', 'tool']),
  content: z.union([z.string(), z.array(z.looseObject({ text: z.string().optional() }))]).nullish(),
  reasoning_content: z.string().nullish(),
  tool_calls: z.array(z.looseObject({ id: z.string() })).optional(),
  tool_call_id: z.string().optional(),
})

export const completionBody = z.looseObject({
  model: z.string(),
  messages: z.array(message).min(1),
  tools: z.array(z.looseObject({ function: z.looseObject({ name: z.string() }) })).optional(),
  tool_choice: z.union([z.enum(['auto', 'none', 'required']), z.looseObject({})]).optional(),
  stream: z.boolean().nullish(),
  max_tokens: z.int().min(1).max(393_216).nullish(),
  thinking: z.object({ type: z.enum(['enabled', 'disabled']) }).optional(),
  reasoning_effort: z.enum(['minimal', 'low', 'medium', 'high', 'xhigh', 'max']).optional(),
  response_format: z.object({ type: z.enum(['text', 'json_object']) }).optional(),
})

export type CompletionBody = z.infer<typeof completionBody>
type Message = z.infer<typeof message>

export interface ModelRequest {
  kind: 'judge' | 'agent'
  body: CompletionBody
  headers: IncomingHttpHeaders
  /** The DSH session that asks, if one does. */
  sessionId: string | undefined
  messages: Message[]
  /** The names of the tools on offer. */
  tools: string[]
  /** The text of every message, joined. */
  text: string
  userTexts: string[]
  /** How many assistant messages the history holds. */
  steps: number
  stepsSinceUser: number
  /** The results of the latest step's tool calls. */
  lastToolResults: string[]
  /** The results of all tool calls in the history. */
  toolResults: string[]
  /** Becomes true when the client hangs up before the answer is complete. */
  aborted: boolean
  /** What the answer was billed as; absent until there is one. */
  usage?: Usage
}

export interface Usage {
  prompt_tokens: number
  prompt_cache_hit_tokens: number
  prompt_cache_miss_tokens: number
  prompt_tokens_details: { cached_tokens: number }
  completion_tokens: number
  completion_tokens_details: { reasoning_tokens: number }
  total_tokens: number
}

export function describeRequest(body: CompletionBody, headers: IncomingHttpHeaders): ModelRequest {
  const { messages } = body
  const after = (role: Message['role']) =>
    messages.slice(messages.findLastIndex((each) => each.role === role) + 1)
  return {
    kind: body.response_format?.type === 'json_object' ? 'judge' : 'agent',
    body,
    headers,
    sessionId: headers['x-deepseek-harness-session-id']?.toString(),
    messages,
    tools: body.tools?.map((tool) => tool.function.name) ?? [],
    text: messages.map(textOf).join('\n'),
    userTexts: textsBy('user', messages),
    steps: textsBy('assistant', messages).length,
    stepsSinceUser: textsBy('assistant', after('user')).length,
    lastToolResults: textsBy('tool', after('assistant')),
    toolResults: textsBy('tool', messages),
    aborted: false,
  }
}

export function isThinking(body: CompletionBody): boolean {
  return body.thinking?.type !== 'disabled'
}

function textsBy(role: Message['role'], messages: Message[]): string[] {
  return messages.filter((each) => each.role === role).map(textOf)
}

function textOf({ content }: Message): string {
  return Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : (content ?? '')
}
