import { z } from 'zod'
import { DEFAULT_MODELS } from './defaults.ts'

const dollarsPerMillion = z.number().nonnegative()

const modelSchema = z.strictObject({
  price: z
    .strictObject({
      input: dollarsPerMillion,
      cachedInput: dollarsPerMillion,
      output: dollarsPerMillion,
    })
    .describe('Dollars per million tokens.'),
  api: z
    .enum(['deepseek', 'openai', 'compatible'])
    .optional()
    .describe('By default `deepseek` for a name that starts with deepseek-, or else `compatible`.'),
  reasoning: z
    .boolean()
    .default(false)
    .describe("It takes a Profile's effort as reasoning_effort."),
  images: z.boolean().default(false).describe('It takes images.'),
  imageTokens: z.int().positive().default(16_384).describe('The most that one image is billed as.'),
})

export type ModelPolicy = Required<z.output<typeof modelSchema>>

export const modelsSchema = z
  .record(z.string(), modelSchema)
  .default({})
  .transform((models): Record<string, ModelPolicy> => {
    const all = { ...z.record(z.string(), modelSchema).parse(DEFAULT_MODELS), ...models }
    return Object.fromEntries(
      Object.entries(all).map(([name, model]) => [
        name,
        { ...model, api: model.api ?? (name.startsWith('deepseek-') ? 'deepseek' : 'compatible') },
      ]),
    )
  })
