import { removeInvisible } from '@remit/core'
import { parser, respellEntities } from './parser.ts'
import { rewriteProse } from './rewrite-prose.ts'
import { settle } from './settle.ts'
import { spellLink, type Speller } from './spell-inline.ts'

const IMAGE = '(image)'

// Once begun, each of these patterns matches, if need be at the end of the text. So none looks
// at a character twice, however many are left open.
const ENCODED_COMMENT = /&lt;!--[^]*?(--&gt;|-->|$)/g
const MARKUP =
  /<!(?=--)[^]*?(?:(-->)|$)|<(\/?)([a-z][^\s/>]*)(?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*(>)?|<[!?/][^>]*>?/gi

const FOOTNOTE = /^(\[\^[^\s\]]{1,100}\]):.*(?:\n(?!\[\^).*)*/gm
const CITATION = /\[\^[^\s\]]{1,100}\](?!:)/g

/** Tags that change what their content means. */
const KEPT_TAGS = /^(?:blockquote|code|pre|details|summary|del|s|strike)$/
const SPACING_TAGS = /^(?:br|hr|p|div|li|dt|dd|tr|td|th|h[1-6])$/

function cleanText(text: string) {
  const plain = respellEntities(text, (decoded) => {
    if (decoded === '<') return '&lt;'
    if (decoded === '>') return '&gt;'
    return /^[\p{L}\p{N}!-]$/u.test(decoded) || !removeInvisible(decoded) ? decoded : null
  })
  return plain.replaceAll(ENCODED_COMMENT, (comment, end: string) => (end ? '' : comment))
}

function cleanTag(slash: string, name: string) {
  if (name === 'img') return IMAGE
  if (KEPT_TAGS.test(name)) return `<${slash}${name}>`
  return SPACING_TAGS.test(name) ? ' ' : ''
}

/** GitHub shows a footnote only where it is cited. */
function withoutUncitedFootnotes(text: string, cited: Set<string>) {
  return text.replaceAll(FOOTNOTE, (footnote, label: string) => (cited.has(label) ? footnote : ''))
}

function cleanOnce(markdown: string): string {
  // A comment or tag that is left open swallows the blocks after it. NUL, which no text holds by
  // now, marks the spot.
  const cleanMarkup = (
    markup: string,
    ...[ended, slash = '', name, closed]: (string | undefined)[]
  ) => {
    if (name) return closed ? cleanTag(slash, name.toLowerCase()) : '\0'
    return ended || !markup.startsWith('<!--') ? '' : '\0'
  }
  const cited = new Set(markdown.match(CITATION))
  const speller: Speller = {
    text: (text) => cleanText(withoutUncitedFootnotes(text, cited)),
    html: (html) => cleanText(html.replaceAll(MARKUP, cleanMarkup)),
    link(label, url) {
      if (label === url) return url
      return spellLink(label, removeInvisible(label).trim() && /^https?:/i.test(url) ? url : '')
    },
    image: () => IMAGE,
  }
  const [shown = ''] = rewriteProse(markdown, parser, speller).split('\0', 1)
  // Last, because an invisible character can be all that keeps a line from opening a code block.
  return removeInvisible(shown)
    .replace(/^\s*\n/, '')
    .trimEnd()
}

/**
 * What a reader on GitHub sees of this Markdown, still as Markdown. Everything bound for a prompt
 * passes through here. Cleaning the result again changes nothing.
 */
export const removeHidden = (markdown: string): string => settle(markdown, cleanOnce)
