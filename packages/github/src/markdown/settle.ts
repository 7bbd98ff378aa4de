import { codeBlock } from '@remit/core'

const MAX_PASSES = 5

/**
 * Repeats a rewrite until it changes nothing, because removing one thing can join its neighbours
 * into another, as in `<!<!-- -->-- more -->`. Text that is built never to settle becomes a code
 * block, where it has no effect.
 */
export function settle(markdown: string, rewrite: (markdown: string) => string): string {
  let text = markdown
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const rewritten = rewrite(text)
    if (rewritten === text) return text
    text = rewritten
  }
  return codeBlock(text)
}
