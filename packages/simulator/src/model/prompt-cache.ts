import { hash } from 'node:crypto'
import type { CompletionBody } from './request.ts'

export const CHARACTERS_PER_TOKEN = 4

export function countTokens(text: string): number {
  return Math.ceil(text.length / CHARACTERS_PER_TOKEN)
}

export interface PromptTokens {
  cacheHitTokens: number
  cacheMissTokens: number
}

/** Counts a prompt's tokens. Leading messages that an earlier prompt began with are cache hits. */
export function makePromptCache(): (body: CompletionBody) => PromptTokens {
  const seen = new Set<string>()
  return (body) => {
    const tokens = { cacheHitTokens: 0, cacheMissTokens: 0 }
    let prefix = body.model
    for (const part of [...(body.tools ?? []), ...body.messages]) {
      const text = JSON.stringify(part)
      prefix = hash('sha256', prefix + text)
      tokens[seen.has(prefix) ? 'cacheHitTokens' : 'cacheMissTokens'] += countTokens(text)
      seen.add(prefix)
    }
    return tokens
  }
}
