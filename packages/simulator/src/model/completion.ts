import { randomUUID } from 'node:crypto'
import { CHARACTERS_PER_TOKEN, countTokens, type PromptTokens } from './prompt-cache.ts'
import { type CompletionBody, isThinking, type Usage } from './request.ts'
import type { Answer } from './steps.ts'

export type Completion = ReturnType<typeof complete>

/** Turns a scripted answer into what the model would have produced within `max_tokens`. */
export function complete(body: CompletionBody, answer: Answer, prompt: PromptTokens) {
  const maxTokens = body.max_tokens ?? Infinity
  let room = maxTokens * CHARACTERS_PER_TOKEN
  let output = ''
  const write = (text: string) => {
    const kept = text.slice(0, Math.max(room, 0))
    room -= text.length
    output += kept
    return kept
  }

  const reasoning = isThinking(body) ? write(answer.reasoning ?? 'Scripted.') : undefined
  const content = write(answer.text ?? '')
  const toolCalls = (answer.toolCalls ?? []).map((each) => ({
    id: `call_${randomUUID()}`,
    type: 'function',
    function: { name: each.name, arguments: write(JSON.stringify(each.arguments)) },
  }))

  const { cacheHitTokens, cacheMissTokens } = { ...prompt, ...answer.usage }
  const outputTokens = Math.min(answer.usage?.outputTokens ?? countTokens(output), maxTokens)
  const usage: Usage = {
    prompt_tokens: cacheHitTokens + cacheMissTokens,
    prompt_cache_hit_tokens: cacheHitTokens,
    prompt_cache_miss_tokens: cacheMissTokens,
    prompt_tokens_details: { cached_tokens: cacheHitTokens },
    completion_tokens: outputTokens,
    completion_tokens_details: {
      reasoning_tokens: Math.min(countTokens(reasoning ?? ''), outputTokens),
    },
    total_tokens: cacheHitTokens + cacheMissTokens + outputTokens,
  }
  const finished = toolCalls.length > 0 ? 'tool_calls' : 'stop'
  return {
    envelope: { id: randomUUID(), created: Math.floor(Date.now() / 1000), model: body.model },
    reasoning,
    content,
    toolCalls,
    finishReason: room < 0 ? 'length' : finished,
    usage,
  }
}

export function asJson({ envelope, toolCalls, usage, ...completion }: Completion) {
  const message = {
    role: 'assistant',
    content: completion.content,
    reasoning_content: completion.reasoning,
    tool_calls: toolCalls.length > 0 ? toolCalls : undefined,
  }
  const choice = { index: 0, message, logprobs: null, finish_reason: completion.finishReason }
  return { ...envelope, object: 'chat.completion', choices: [choice], usage }
}

export function asEventStream({ envelope, toolCalls, usage, ...completion }: Completion): string {
  const deltas = [
    { role: 'assistant', content: '' },
    ...halves(completion.reasoning ?? '').map((part) => ({ reasoning_content: part })),
    ...halves(completion.content).map((part) => ({ content: part })),
    ...toolCalls.flatMap((each, index) => [
      { tool_calls: [{ ...each, index, function: { ...each.function, arguments: '' } }] },
      ...halves(each.function.arguments).map((part) => ({
        tool_calls: [{ index, function: { arguments: part } }],
      })),
    ]),
  ]
  const chunk = (delta: object, last: boolean) =>
    JSON.stringify({
      ...envelope,
      object: 'chat.completion.chunk',
      choices: [{ index: 0, delta, finish_reason: last ? completion.finishReason : null }],
      usage: last ? usage : null,
    })
  return [...deltas.map((delta) => chunk(delta, false)), chunk({ content: '' }, true), '[DONE]']
    .map((data) => `data: ${data}\n\n`)
    .join('')
}

/** Text arrives in pieces, so a client that does not join them is found out. */
function halves(text: string): string[] {
  const codePoints = Array.from(text)
  const middle = Math.ceil(codePoints.length / 2)
  return [codePoints.slice(0, middle).join(''), codePoints.slice(middle).join('')].filter(Boolean)
}
