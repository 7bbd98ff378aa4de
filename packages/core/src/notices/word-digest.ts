import type { Catalogue } from './catalogue.ts'
import { code } from './markdown.ts'
import type { DigestItem, Notice } from './notice.ts'

const MAX_ITEMS_LISTED = 20

export function wordDigest(digest: Extract<Notice, { type: 'digest' }>, say: Catalogue): string {
  const line = ({ kind, subject, owner, url }: DigestItem) =>
    [say.digest.kinds[kind], subject && code(subject), owner && code(owner), url]
      .filter(Boolean)
      .join(' · ')

  return (['pending', 'proposals'] as const)
    .filter((part) => digest[part].length > 0)
    .map((part) => {
      const lines = digest[part].slice(0, MAX_ITEMS_LISTED).map(line)
      if (digest[part].length > lines.length)
        lines.push(say.more(digest[part].length - lines.length))
      return [`**${say.digest[part]}**`, ...lines.map((text) => `- ${text}`)].join('\n')
    })
    .join('\n\n')
}
