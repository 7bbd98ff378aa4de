/** At three bytes each, this leaves a text message room for Remit's own words. */
const MAX_CHARS = 40_000

const CODE_OR_MARKUP = /(?<!`)(`+)(?!`)[^]*?(?<!`)\1(?!`)|<|!(?=\[)/g

/** Shortens a model's or a user's Markdown to what a text message can hold. */
export function shorten(markdown: string): string {
  if (markdown.length <= MAX_CHARS) return markdown
  return `${markdown.slice(0, MAX_CHARS).toWellFormed()}\n\n…`
}

/** Even in code, since what Feishu takes for code is not documented. */
export const withoutMentions = (text: string) =>
  text.replaceAll(/<(?=\s*\/?\s*(?:at|person)\b)/gi, '＜')

/** Outside code, a card would take `<` for a tag, and be refused for an image that it cannot show. */
export const cardMarkdown = (markdown: string) =>
  withoutMentions(markdown).replaceAll(
    CODE_OR_MARKUP,
    (match) => ({ '<': '&#60;', '!': '' })[match] ?? match,
  )

const EMAIL = /(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+/g
const LONG_NUMBER = /(?<![\w/])\+?\d(?:[ -]?\d){9,}(?!\w)/g

/** A tenant's filter may refuse a whole message for one e-mail address or phone number. */
export const withoutContacts = (text: string) =>
  text.replaceAll(EMAIL, '***').replaceAll(LONG_NUMBER, '***')
