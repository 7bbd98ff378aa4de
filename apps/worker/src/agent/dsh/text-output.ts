import type { ContentBlock } from '@deepseek-ai/dsh-llm'

/** The output of a tool that returns plain text. */
export const textOutput = {
  schema: { type: 'string' } as const,
  render: (_args: unknown, text: unknown): ContentBlock[] =>
    typeof text === 'string' ? [{ type: 'text', text }] : [],
}

export const textOf = (blocks: readonly ContentBlock[]): string =>
  blocks.map((block) => (block.type === 'text' ? block.text : '')).join('')

/** A string among a tool's arguments, which are whatever the model wrote. */
export function argument(args: unknown, name: string): string {
  const value: unknown = typeof args === 'object' && args !== null ? Reflect.get(args, name) : ''
  return typeof value === 'string' ? value : ''
}
