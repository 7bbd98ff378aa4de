import { isThinking, type ModelRequest } from './request.ts'

/** Why DeepSeek, or for another model its provider, would answer this well-formed request with a 400, if it would. */
export function refusal({ kind, text, body, messages, tools }: ModelRequest): string | undefined {
  if (kind === 'judge' && !/json/i.test(text)) {
    return "Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'."
  }
  const isDeepSeek = body.model.startsWith('deepseek-')
  if (!isDeepSeek && (body.thinking || messages.some((each) => 'reasoning_content' in each))) {
    return 'Unrecognized request argument: thinking or reasoning_content'
  }
  if (isDeepSeek && isThinking(body) && tools.length > 0) {
    if (messages.some((each) => each.role === 'assistant' && each.reasoning_content == null)) {
      return 'The `reasoning_content` in the thinking mode must be passed back to the API.'
    }
    if (body.tool_choice === 'required' || typeof body.tool_choice === 'object') {
      return 'Thinking mode does not support this tool_choice'
    }
  }
  const answered = new Set(messages.map((each) => each.tool_call_id))
  if (messages.some((each) => each.tool_calls?.some(({ id }) => !answered.has(id)))) {
    return "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'."
  }
  return undefined
}
