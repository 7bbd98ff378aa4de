import type { Mandate } from '@remit/core'
import { z } from 'zod'

const MAX_OUTPUT_TOKENS = 32_000

/** Room for what the provider's own template adds to a prompt. */
const TEMPLATE_TOKENS = 1024

/** All that the sandbox has a say in. */
const requestSchema = z.object({
  messages: z.array(z.unknown()).min(1),
  tools: z.array(z.unknown()).optional(),
  max_tokens: z.int().positive().default(MAX_OUTPUT_TOKENS),
})

/** A sandbox's model request, on the Mandate's model and effort. Null if it is malformed. */
export function pinRequest(body: unknown, { model, effort }: Pick<Mandate, 'model' | 'effort'>) {
  const parsed = requestSchema.safeParse(body)
  if (!parsed.success) return null
  const { messages, tools, max_tokens } = parsed.data
  const pinned = {
    model,
    messages,
    tools,
    stream: true,
    stream_options: { include_usage: true },
    thinking: { type: effort === 'off' ? 'disabled' : 'enabled' },
    reasoning_effort: effort === 'off' ? undefined : effort,
  }
  return {
    bounds: {
      // No token is shorter than a byte.
      inputTokens: Buffer.byteLength(JSON.stringify(pinned)) + TEMPLATE_TOKENS,
      outputTokens: Math.min(max_tokens, MAX_OUTPUT_TOKENS),
    },
    withOutputTokens: (tokens: number) => JSON.stringify({ ...pinned, max_tokens: tokens }),
  }
}
