import markdownIt, { type MarkdownIt } from 'markdown-it'

/** A parser whose inline tokens can be spelt as Markdown again: emphasis and entities stay text. */
const makeParser = (html: boolean): MarkdownIt =>
  markdownIt({ html }).disable(['emphasis', 'strikethrough', 'entity', 'text_join'])

/** Reads Markdown as GitHub does. */
export const parser = makeParser(true)

/** Reads Markdown as GitHub will once every `<` outside code is escaped. */
export const parserWithoutHtml = makeParser(false)

/** Line breaks as markdown-it counts them. */
export const linesOf = (markdown: string) => markdown.split(/\r\n?|\n/)

/** Offers each character reference, decoded, to `spell`. Null leaves it as it was typed. */
export const respellEntities = (text: string, spell: (decoded: string) => string | null) =>
  text.replaceAll(/&#?\w{1,32};/g, (entity) => spell(parser.utils.unescapeAll(entity)) ?? entity)
