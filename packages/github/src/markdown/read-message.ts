import { removeInvisible, type Reading } from '@remit/core'
import { linesOf, parser } from './parser.ts'
import { removeHidden } from './remove-hidden.ts'
import { rewriteProse } from './rewrite-prose.ts'
import { spellLink } from './spell-inline.ts'

/** A login or a team, but not part of an address or a URL. Han on either side is a boundary. */
const MENTION =
  /(?<![a-z\d/\\])@([a-z\d][a-z\d-]*(?:_[a-z\d]+)?(?:\[bot\]|\/[\w-]+)?)(?![a-z\d-]|[._/][a-z\d])/gi

function withoutQuotations(markdown: string): string {
  const lines = linesOf(markdown)
  for (const { type, map } of parser.parse(markdown, {})) {
    if (type === 'blockquote_open' && map) lines.fill('', ...map)
  }
  return lines.join('\n')
}

/** Takes Remit's names out of the prose, and says whether there were any. */
function withoutNames(markdown: string, names: string[]) {
  const ours = new Set(names.map((name) => name.toLowerCase()))
  let mentioned = false
  let openTags = 0
  const rest = rewriteProse(markdown, parser, {
    text(text, inLink) {
      if (inLink || openTags > 0) return text
      return text.replaceAll(MENTION, (mention, name: string) => {
        if (!ours.has(name.toLowerCase())) return mention
        mentioned = true
        return ''
      })
    },
    html(html) {
      for (const [, slash] of html.matchAll(/<(\/?)(?:blockquote|code|pre)>/g)) {
        openTags = Math.max(0, openTags + (slash ? -1 : 1))
      }
      return html
    },
    link: spellLink,
    image: () => '',
  })
  return { mentioned, rest }
}

/**
 * What a message says and to whom. `names` are the logins that address Remit, without the `@`.
 * Give `title` when the message is the body of an issue or pull request.
 */
export function readMessage(
  message: { text: string; title?: string | null },
  names: string[],
): Pick<Reading, 'addressee' | 'text' | 'ownWords'> {
  // A title is shown as plain text, so markup in it hides nothing.
  const parts = [removeInvisible(message.title ?? ''), removeHidden(message.text)]
  const own = parts.map((part) => withoutNames(withoutQuotations(part), names))
  const join = (texts: string[]) => texts.filter(Boolean).join('\n\n')
  const opensWithMention = own.some(({ rest }) => rest.trimStart().search(MENTION) === 0)
  return {
    addressee: own.some((it) => it.mentioned) ? 'remit' : opensWithMention ? 'other' : 'nobody',
    text: join(parts),
    ownWords: join(own.map(({ rest }) => rest.trim())),
  }
}
