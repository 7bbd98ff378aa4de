import type { MarkdownIt, Token } from 'markdown-it'
import { linesOf } from './parser.ts'
import { spellInline, type Speller } from './spell-inline.ts'

/** Rules, underlines, table delimiters and empty list items: lines that hold no words. */
const WORDLESS = /^[\s>|:*_=+-]*$/
const MAX_INDENT = 16

/**
 * Passes everything but code through a Speller, and keeps the layout. Lines that GitHub does not
 * show, such as link reference definitions, are left out.
 */
export function rewriteProse(markdown: string, parser: MarkdownIt, speller: Speller): string {
  const source = linesOf(markdown.replaceAll('\0', ''))
  const output: (string | null)[] = source.map((line) => (WORDLESS.test(line) ? line : ''))
  const spell = spellInline(speller)

  const keep = (start: number, end: number) => {
    for (let line = start; line < end; line++) output[line] = source[line] ?? ''
  }

  /** The quotation, list and heading marks that precede `content` on its first line. */
  function marksBefore(content: string, start: number) {
    const line = source[start] ?? ''
    const at = line.lastIndexOf(content.trimStart().split('\n', 1)[0]?.trimEnd() ?? '')
    // The content is not on a first line that has only marks and a space such as U+3000.
    const before = at < 0 && WORDLESS.test(line) ? line : line.slice(0, Math.max(at, 0))
    return /^[\s\d>#.)*+-]*/.exec(before)?.[0] ?? ''
  }

  function replace(content: string, spelt: string, start: number, end: number) {
    if (spelt === content) return keep(start, end)
    const marks = marksBefore(content, start)
    const indent = marks.length > MAX_INDENT ? '' : marks.replaceAll(/[^>\t]/g, ' ')
    output.fill(null, start, end)
    output[start] = (marks + spelt.trim().replaceAll('\n', `\n${indent}`)).trimEnd()
  }

  /** Rows are always spelt afresh, because GitHub hides the cells that the header lacks. */
  function spellRow(cells: Token[], start: number) {
    const marks = /^[\s>]*(?:(?:[*+-]|\d+[.)])\s+)?/.exec(source[start] ?? '')?.[0] ?? ''
    const spelt = cells.map((cell) => spell(cell.children ?? []).replaceAll('|', '\\|'))
    output[start] = `${marks}| ${spelt.join(' | ')} |`
  }

  let row: { start: number; cells: Token[] } | null = null
  for (const token of parser.parse(source.join('\n'), {})) {
    const [start, end] = token.map ?? [0, 0]
    if (token.type === 'tr_open') row = { start, cells: [] }
    else if (row && token.type === 'inline') row.cells.push(token)
    else if (row && token.type === 'tr_close') {
      spellRow(row.cells, row.start)
      row = null
    } else if (token.type === 'inline') {
      replace(token.content, spell(token.children ?? []), start, end)
    } else if (token.type === 'html_block') {
      replace(token.content, speller.html(token.content), start, end)
    } else if (token.type === 'code_block') keep(start, end)
    else if (token.type === 'fence') {
      keep(start, end)
      // Of the words after a fence, only the language has any visible effect.
      const language = /^\s*([\w+#.-]{1,20})(?:\s|$)/.exec(token.info)?.[1] ?? ''
      output[start] = marksBefore(token.markup + token.info, start) + token.markup + language
    }
  }
  return output.filter((line) => line !== null).join('\n')
}
