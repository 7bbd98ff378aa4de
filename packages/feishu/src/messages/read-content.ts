import { codeBlock, removeInvisible, type Attachment } from '@remit/core'
import { z } from 'zod'
import { parseJson } from '../api/make-api.ts'
import { SOURCE_NAME, type Mention } from '../triggers/place.ts'
import { id, type ChatMessage } from './message.ts'

export interface Content {
  /** Markdown, with mentions as `@name` and a placeholder for whatever is not text. */
  text: string
  mentions: Mention[]
  attachments: Attachment[]
}

const optional = z.string().optional().catch(undefined)

const part = z.object({
  tag: optional,
  text: optional,
  href: optional,
  language: optional,
  user_id: optional,
  user_name: optional,
  emoji_type: optional,
  file_name: optional,
  image_key: id.optional().catch(undefined),
  file_key: id.optional().catch(undefined),
})

type Part = z.output<typeof part>

const lines = z.array(z.array(part.catch({})))

/** A post, or the outline of a card, which is all that Feishu gives of one. */
const richText = z.union([
  z.object({ title: optional, content: lines }),
  z
    .object({ title: optional, elements: lines })
    .transform(({ title, elements }) => ({ title, content: elements })),
])

const localised = z.record(z.string(), richText).transform((locales) => Object.values(locales)[0])

export function readContent(
  message: Pick<ChatMessage, 'message_id' | 'type' | 'content' | 'mentions'>,
): Content {
  const mentions: Mention[] = []
  const attachments: Attachment[] = []

  function mention(key: string, name = ''): string {
    if (key === '@_all' || key === 'all') return mentionOf({ id: 'all', name: 'all' })
    const known = message.mentions.find((it) => it.key === key || it.id === key)
    return mentionOf({
      id: known?.id ?? (key.startsWith('ou_') ? key : null),
      name: known?.name || name,
    })
  }

  function mentionOf(found: Mention): string {
    mentions.push(found)
    return `@${found.name}`
  }

  function attach(kind: Attachment['kind'], key: string | undefined, name: string): string {
    if (key)
      attachments.push({
        source: SOURCE_NAME,
        kind,
        name,
        address: { messageId: message.message_id, key },
      })
    return name === kind ? `[${kind}]` : `[${kind}: ${name}]`
  }

  const withMentions = (text: string) =>
    text.replaceAll(/@_user_\d+|@_all(?![a-z])/g, (key) =>
      key === '@_all' || message.mentions.some((it) => it.key === key) ? mention(key) : key,
    )

  function spell({ tag, text = '', ...fields }: Part): string {
    switch (tag) {
      case 'text':
      case 'md':
        return withMentions(text)
      case 'a':
        return `[${text}](${fields.href ?? ''})`
      case 'at':
        return mention(fields.user_id ?? '', fields.user_name)
      case 'code_block':
        return `\n${codeBlock(text).replace('\n', `${/^\w+$/.exec(fields.language ?? '')?.[0].toLowerCase() ?? ''}\n`)}\n`
      case 'hr':
        return '\n---\n'
      case 'img':
      case 'image':
        return attach('image', fields.image_key, 'image')
      case 'file':
      case 'media':
        return attach('file', fields.file_key, fields.file_name ?? 'file')
      default:
        return `[${[tag ?? 'unknown', fields.emoji_type ?? text].filter(Boolean).join(': ')}]`
    }
  }

  const json = parseJson(message.content)
  const rich = richText.safeParse(json).data ?? localised.safeParse(json).data
  const text = rich
    ? [
        rich.title,
        ...rich.content.map((line) =>
          line
            .map(spell)
            .join('')
            .replace(/^\n|\n$/g, ''),
        ),
      ].join('\n')
    : spell({ ...part.safeParse(json).data, tag: message.type })
  return { text: removeInvisible(text).trim(), mentions, attachments }
}
