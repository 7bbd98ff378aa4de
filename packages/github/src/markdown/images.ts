import type { Attachment } from '@remit/core'
import { parser } from './parser.ts'
import { SOURCE_NAME } from '../triggers/place.ts'

/** Where GitHub and its Enterprise Server put uploads, now and formerly. Badges are elsewhere. */
const UPLOAD =
  /^https?:\/\/(?:[\w.-]*user-images\.githubusercontent\.com\/|[^/]+\/(?:user-attachments\/assets|[\w.-]+\/[\w.-]+\/assets\/\d+|(?:storage\/)?user\/\d+\/files)\/)[\w./-]+$/

/** The address of each `<img>` that is not commented out. */
export const imagesInHtml = (html: string): string[] =>
  Array.from(
    html.replaceAll(/<!--[^]*?(?:-->|$)/g, '').matchAll(/<img\b[^<>]*?\ssrc=["']([^"'<>]+)/gi),
    ([, src = '']) => parser.utils.unescapeAll(src),
  )

/** The uploaded images that this Markdown shows. Whether one may be fetched is decided then. */
export function imagesIn(markdown: string, repository: string): Attachment[] {
  // Every delivery comes through here before it is acknowledged, and few have an image.
  if (!/!\[|<img/i.test(markdown)) return []
  const urls = parser
    .parse(markdown, {})
    .flatMap((token) => (token.type === 'inline' ? (token.children ?? []) : token))
    .flatMap((token) => {
      if (token.type === 'image') return String(token.attrGet('src'))
      return token.type.startsWith('html_') ? imagesInHtml(token.content) : []
    })
  return [...new Set(urls)]
    .filter((url) => UPLOAD.test(url))
    .map((url) => ({
      source: SOURCE_NAME,
      kind: 'image',
      name: 'image',
      address: { repository, url },
    }))
}
