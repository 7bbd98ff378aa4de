import { removeInvisible, type Reading } from '@remit/core'
import {
  linesOf,
  parser,
  renderLink,
  replaceEntities,
  rewriteProse,
  rewriteUntilStable,
  type Renderer,
} from './rewrite.ts'

/** A login or a team, but not part of an address or a URL. Chinese text needs no space around it. */
const MENTION =
  /(?<![a-z\d/\\])@([a-z\d][a-z\d-]*(?:_[a-z\d]+)?(?:\[bot\]|\/[\w-]+)?)(?![a-z\d-]|[._/][a-z\d])/gi

/** Addresses Remit under any settings, and notifies nobody. */
export const SLASH_NAME = '/remit'

/** Not as part of a path, a URL or a closing tag. */
export const SLASH = /(?<![a-z\d/\\.~:;<>})\]=$@-])\/remit(?![a-z\d/-]|[._][a-z\d]|[?#]\w)/gi

/**
 * What a message says and to whom. `names` are the logins that address Remit, without the `@`.
 * Give `title` when the message is the body of an issue or pull request.
 */
export function readMessage(
  message: { text: string; title?: string | null },
  names: string[],
): Pick<Reading, 'addressee' | 'hasQuotedMention' | 'text' | 'ownWords'> {
  // A title is shown as plain text, so markup in it hides nothing.
  const parts = [removeInvisible(message.title ?? ''), removeHidden(message.text)]
  const own = parts.map((part) => withoutNames(withoutQuotations(part), names))
  const join = (texts: string[]) => texts.filter(Boolean).join('\n\n')
  const opensWithMention = own.some(({ rest }) => rest.trimStart().search(MENTION) === 0)
  const isMention = own.some(({ mentioned }) => mentioned)
  const isNamed = parts.some((part) => removeNames(part, names) !== part)
  return {
    addressee: isMention ? 'remit' : opensWithMention ? 'other' : 'nobody',
    ...(isNamed && !isMention && { hasQuotedMention: true }),
    text: join(parts),
    ownWords: join(own.map(({ rest }) => rest.trim())),
  }
}

function withoutQuotations(markdown: string): string {
  const lines = linesOf(markdown)
  if (!markdown.includes('>')) return lines.join('\n')
  for (const { type, map } of parser.parse(markdown, {})) {
    if (type === 'blockquote_open' && map) lines.fill('', ...map)
  }
  return lines.join('\n')
}

function removeNames(text: string, names: string[]): string {
  const isOurs = (name: string) => names.some((ours) => ours.toLowerCase() === name.toLowerCase())
  return text
    .replaceAll(SLASH, '')
    .replaceAll(MENTION, (mention, name: string) => (isOurs(name) ? '' : mention))
}

/** Takes Remit's names out of the prose, and says whether there were any. */
function withoutNames(markdown: string, names: string[]) {
  // Most messages have no name and no link, and need no second parse.
  if (!/[@/[]/.test(markdown)) return { mentioned: false, rest: markdown }
  let mentioned = false
  let openTags = 0
  const rest = rewriteProse(markdown, parser, {
    text(text, inLink) {
      if (inLink || openTags > 0) return text
      const without = removeNames(text, names)
      mentioned ||= without !== text
      return without
    },
    html(html) {
      for (const [, slash] of html.matchAll(/<(\/?)(?:blockquote|code|pre)>/g)) {
        openTags = Math.max(0, openTags + (slash ? -1 : 1))
      }
      return html
    },
    link: renderLink,
    image: () => '',
  })
  return { mentioned, rest }
}

const IMAGE = '(image)'

// These patterns also match up to the end of the text. So they take linear time, even when many
// comments or tags are left open.
const ENCODED_COMMENT = /&lt;!--[^]*?(--&gt;|-->|$)/g
const MARKUP =
  /<!(?=--)[^]*?(?:(-->)|$)|<(\/?)([a-z][^\s/>]*)(?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*(>)?|<[!?/][^>]*>?/gi

const FOOTNOTE = /^(\[\^[^\s\]]{1,100}\]):.*(?:\n(?!\[\^).*)*/gm
const CITATION = /\[\^[^\s\]]{1,100}\](?!:)/g

/** Such a line hides nothing, and needs no parsing. */
const PLAIN_LINE = /^\p{L}[^<&[\p{Cc}]*$/u

/** Tags that change what their content means. */
const KEPT_TAGS = /^(?:blockquote|code|pre|details|summary|del|s|strike)$/
const SPACING_TAGS = /^(?:br|hr|p|div|li|dt|dd|tr|td|th|h[1-6])$/

/**
 * What a reader on GitHub sees of this Markdown, still as Markdown. All text for a prompt
 * passes through here. Cleaning the result again changes nothing.
 */
export const removeHidden = (markdown: string): string => rewriteUntilStable(markdown, cleanOnce)

function cleanOnce(markdown: string): string {
  // A comment or tag that is left open hides everything after it. Its position is marked with
  // NUL, which has been removed from the text.
  const cleanMarkup = (
    markup: string,
    ...[ended, slash = '', name, closed]: (string | undefined)[]
  ) => {
    if (name) return closed ? cleanTag(slash, name.toLowerCase()) : '\0'
    return ended || !markup.startsWith('<!--') ? '' : '\0'
  }
  const cited = new Set(markdown.match(CITATION))
  const renderer: Renderer = {
    text: (text) => cleanText(withoutUncitedFootnotes(text, cited)),
    html: (html) => cleanText(html.replaceAll(MARKUP, cleanMarkup)),
    link(label, url) {
      if (label === url) return url
      return renderLink(label, removeInvisible(label).trim() && /^https?:/i.test(url) ? url : '')
    },
    image: () => IMAGE,
  }
  const prose = PLAIN_LINE.test(markdown) ? markdown : rewriteProse(markdown, parser, renderer)
  const [shown = ''] = prose.split('\0', 1)
  // This comes last, because removing an invisible character can turn a line into a code fence.
  return removeInvisible(shown)
    .replace(/^\s*\n/, '')
    .trimEnd()
}

function cleanText(text: string) {
  const plain = replaceEntities(text, (decoded) => {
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

/** Where GitHub and its Enterprise Server put uploads, now and formerly. Badges are elsewhere. */
const UPLOAD =
  /^https?:\/\/(?:[\w.-]*user-images\.githubusercontent\.com\/|[^/]+\/(?:user-attachments\/assets|[\w.-]+\/[\w.-]+\/assets\/\d+|(?:storage\/)?user\/\d+\/files)\/)[\w./-]+$/

/** The URLs of the uploaded images that this Markdown shows. Their hosts are checked at download. */
export function uploadedImages(markdown: string): string[] {
  // Parsing would delay the answer to every webhook, and few messages have an image.
  if (!/!\[|<img/i.test(markdown)) return []
  const urls = parser
    .parse(markdown, {})
    .flatMap((token) => (token.type === 'inline' ? (token.children ?? []) : token))
    .flatMap((token) => {
      if (token.type === 'image') return String(token.attrGet('src'))
      return token.type.startsWith('html_') ? imagesInHtml(token.content) : []
    })
  return [...new Set(urls)].filter((url) => UPLOAD.test(url))
}

/** The address of each `<img>` that is not commented out. */
export const imagesInHtml = (html: string): string[] =>
  Array.from(
    html.replaceAll(/<!--[^]*?(?:-->|$)/g, '').matchAll(/<img\b[^<>]*?\ssrc=["']([^"'<>]+)/gi),
    ([, src = '']) => parser.utils.unescapeAll(src),
  )
