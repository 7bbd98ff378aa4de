import { parserWithoutHtml } from './parser.ts'

const ELLIPSIS = '\n\n…'

/** Closes a fence that would otherwise swallow whatever is written after this Markdown. */
function closeFence(markdown: string): string {
  const last = parserWithoutHtml.parse(`${markdown}\n\nafter`, {}).at(-1)
  return last?.type === 'fence' ? `${markdown}\n${last.markup}` : markdown
}

/**
 * Cuts Markdown until it fits. `finish` may lengthen it, and sees the text as cut, since a cut
 * can turn code into prose.
 */
export function shorten(
  markdown: string,
  maxCharacters: number,
  finish = (text: string) => text,
): string {
  let length = Math.min(markdown.length, maxCharacters)
  for (;;) {
    const kept = closeFence(finish(markdown.slice(0, length).toWellFormed()))
    const result = length < markdown.length ? kept + ELLIPSIS : kept
    if (result.length <= maxCharacters || length === 0) return result
    length = Math.floor(length * Math.min(0.98, maxCharacters / result.length))
  }
}
