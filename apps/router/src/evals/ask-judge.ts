import { readFileSync } from 'node:fs'
import {
  apiKeyOf,
  chargeFor,
  priceOf,
  usageSchema,
  type Charge,
  type ModelEndpoint,
  type Policy,
} from '@remit/core'
import OpenAI from 'openai'

const INSTRUCTIONS = readFileSync(new URL('judge.md', import.meta.url), 'utf8')
const MAX_OUTPUT_TOKENS = 4096
const DEADLINE_MS = 30_000
const NO_THINKING = { thinking: { type: 'disabled' } }

export interface JudgeAnswer {
  model: string
  output: string
  charge: Charge
  durationMs: number
}

/** One JSON call, with no retry of its own. */
export async function askJudge(
  endpoint: ModelEndpoint,
  policy: Policy,
  docket: string,
): Promise<JudgeAnswer> {
  const { model } = policy.judge
  const price = priceOf(policy, model)
  const client = new OpenAI({
    baseURL: endpoint.baseUrl,
    apiKey: apiKeyOf(endpoint),
    organization: null,
    project: null,
    maxRetries: 0,
  })
  const startedAt = performance.now()
  const completion = await client.chat.completions.create(
    {
      model,
      messages: [
        { role: 'system', content: INSTRUCTIONS },
        { role: 'user', content: docket },
      ],
      response_format: { type: 'json_object' },
      max_tokens: MAX_OUTPUT_TOKENS,
      temperature: 0,
      ...NO_THINKING,
    },
    { signal: AbortSignal.timeout(DEADLINE_MS) },
  )
  const usage = usageSchema.safeParse(completion.usage).data ?? {
    inputTokens: Buffer.byteLength(INSTRUCTIONS + docket),
    cachedInputTokens: 0,
    outputTokens: MAX_OUTPUT_TOKENS,
  }
  return {
    model,
    output: completion.choices[0]?.message.content ?? '',
    charge: chargeFor(usage, price),
    durationMs: Math.round(performance.now() - startedAt),
  }
}
