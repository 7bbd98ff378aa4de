import { parserWithoutHtml, respellEntities } from './parser.ts'
import { rewriteProse } from './rewrite-prose.ts'
import { settle } from './settle.ts'
import { shorten } from './shorten.ts'
import { spellLink, type Speller } from './spell-inline.ts'

/** Leaves room in a comment for Remit's own words around it. */
const MAX_CHARACTERS = 55_000
const MAX_TITLE_CHARACTERS = 250

/** GitHub links a bare URL, and looks for no mention inside a link. */
const URL_OR_AT =
  /(?<!\S)https?:\/\/[a-z\d-]+(?:\.[a-z\d-]+)+\/[\w./@%-]*|(?<![a-z\d])@(?=[^\s\u200B])/gi

const CLOSING_KEYWORD =
  /(?<![a-z\d])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:*_~]+(?=(?:\[[^\]]{0,200}\]\(|[[<`])?(?:[\w./-]{0,140}\\?#\d|GH-\d|https?:\/\/\S{1,200}\/(?:issues|pull)\/\d))/gi

const withoutPings = (text: string) =>
  text.replaceAll(URL_OR_AT, (match) => (match === '@' ? '@\u200B' : match))

/** "Fixes issue #1" reads the same and closes nothing, even in the message of a squashed commit. */
const withoutClosing = (text: string) => text.replaceAll(CLOSING_KEYWORD, '$&issue ')

/** For a commit message, which is plain text and may close the issue `own`. */
export const tameMessage = (message: string, own: number | null): string =>
  withoutPings(message).replaceAll(CLOSING_KEYWORD, (keyword, at: number, text: string) => {
    const number = /^#(\d+)\b/.exec(text.slice(at + keyword.length))?.[1]
    return Number(number) === own ? keyword : `${keyword}issue `
  })

const speller: Speller = {
  text: (text) =>
    withoutPings(
      respellEntities(text, (decoded) => (/^[\w@#:/\u00A0 ]$/.test(decoded) ? decoded : null)),
    ).replaceAll(/\\[^<]|\\?</g, (match) => (match.endsWith('<') ? '&lt;' : match)),
  html: (html) => html,
  link: (label, url) => spellLink(label, url.replaceAll('@', '%40')),
  // GitHub would fetch an image unasked, and its URL could carry away the repository's content.
  image: (url) => speller.link('image', url),
}

/**
 * Makes a model's Markdown harmless: it pings nobody, closes no issue, holds no HTML (so no
 * marker of ours), leaves nothing open, and fits in a comment. Code stays fit to be copied.
 */
export const tame = (markdown: string): string =>
  shorten(markdown.trim(), MAX_CHARACTERS, (text) =>
    withoutClosing(settle(text, (it) => rewriteProse(it, parserWithoutHtml, speller))),
  )

/** The same for a title, which is one line of plain text. */
export const tameTitle = (title: string): string =>
  withoutClosing(withoutPings(title.replaceAll(/[\s\0]+/g, ' ').trim()))
    .slice(0, MAX_TITLE_CHARACTERS)
    .toWellFormed()
