import type { Token } from 'markdown-it'

export interface Speller {
  /** A run of prose, with its escapes and entities as typed. */
  text(text: string, inLink: boolean): string
  html(html: string): string
  /** `label` is spelt already. `url` is empty where it is not to be repeated. */
  link(label: string, url: string): string
  image(url: string): string
}

export const spellLink = (label: string, url: string) =>
  url ? `[${label}](${url.replaceAll(/[()]/g, (it) => (it === '(' ? '%28' : '%29'))})` : label

function spellCode({ markup, content }: Token) {
  const spaced = content.startsWith(' ') && content.endsWith(' ') && /[^ ]/.test(content)
  const padding = spaced || content.startsWith('`') || content.endsWith('`') ? ' ' : ''
  return markup + padding + content + padding + markup
}

/**
 * Makes a function that spells the inline tokens of one document as Markdown. Titles, alt text
 * and reference labels are left out.
 */
export function spellInline(speller: Speller): (tokens: Token[]) => string {
  const spelt = new Set<unknown>()

  /** A reference is spelt out once, or a long one used often would multiply the text. */
  function urlOf(token: Token, attribute: string) {
    const label = token.meta?.label
    if (spelt.has(label)) return ''
    if (label !== undefined) spelt.add(label)
    return String(token.attrGet(attribute) ?? '')
  }

  return (tokens) => {
    const links: { before: string; url: string }[] = []
    let done = ''
    let prose = ''
    const endProse = () => {
      if (prose) done += speller.text(prose, links.length > 0)
      prose = ''
    }
    for (const token of tokens) {
      if (token.type === 'text') prose += token.content
      else if (token.type === 'text_special') prose += token.markup
      else if (token.type === 'softbreak' || token.type === 'hardbreak') prose += '\n'
      else {
        endProse()
        if (token.type === 'code_inline') done += spellCode(token)
        else if (token.type === 'html_inline') done += speller.html(token.content)
        else if (token.type === 'image') done += speller.image(urlOf(token, 'src'))
        else if (token.type === 'link_open') {
          links.push({ before: done, url: urlOf(token, 'href') })
          done = ''
        } else {
          const link = links.pop()
          if (link) done = link.before + speller.link(done, link.url)
        }
      }
    }
    endProse()
    return done
  }
}
