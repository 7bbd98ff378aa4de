import { z } from 'zod'
import { Refusal } from './refusal.ts'

const MAX_TABLES = 5

const plainText = z.strictObject({ tag: z.literal('plain_text'), content: z.string() })

const markdown = z.strictObject({
  tag: z.literal('markdown'),
  element_id: z
    .string()
    .regex(/^[a-z]\w{0,19}$/i)
    .optional(),
  content: z.string(),
})

const button = z.strictObject({
  tag: z.literal('button'),
  text: plainText,
  type: z.enum(['default', 'primary', 'danger']).optional(),
  name: z.string().optional(),
  form_action_type: z.literal('submit').optional(),
  behaviors: z.tuple([
    z.strictObject({ type: z.literal('callback'), value: z.record(z.string(), z.json()) }),
  ]),
})

const input = z.strictObject({
  tag: z.literal('input'),
  name: z.string(),
  required: z.boolean().optional(),
  width: z.string().optional(),
  placeholder: plainText.optional(),
})

const form = z.strictObject({
  tag: z.literal('form'),
  name: z.string(),
  elements: z.array(z.union([input, button.required({ name: true, form_action_type: true })])),
})

type Element = z.output<typeof markdown | typeof button | typeof input>

/** The part of card JSON 2.0 that is served here. As in Feishu, an unknown property is an error. */
const cardSchema = z.strictObject({
  schema: z.literal('2.0'),
  config: z.strictObject({ update_multi: z.literal(true), enable_forward: z.boolean().optional() }),
  header: z.strictObject({ title: plainText, template: z.string().optional() }).optional(),
  body: z.strictObject({ elements: z.array(z.union([markdown, button, form])).max(200) }),
})

/** What a card shows and offers. Throws Feishu's refusal if it would not be shown. */
export function readCard(content: unknown) {
  const card = cardSchema.safeParse(content)
  if (!card.success) throw new Refusal(230099, z.prettifyError(card.error))
  const elements = card.data.body.elements.flatMap((it): Element[] =>
    it.tag === 'form' ? it.elements : [it],
  )
  const text = elements.flatMap((it) => (it.tag === 'markdown' ? it.content : [])).join('\n\n')
  if ((text.match(/^\|?\s*:?-+:?\s*\|[\s|:-]*$/gm) ?? []).length > MAX_TABLES) {
    throw new Refusal(230099, 'card table number over limit')
  }
  if (/!\[[^\]]*\]\((?!img_)/.test(text))
    throw new Refusal(230099, 'card contains invalid image keys')
  return {
    title: card.data.header?.title.content,
    text,
    buttons: elements.filter((it) => it.tag === 'button'),
    input: elements.find((it) => it.tag === 'input')?.name,
  }
}

const titled = z.object({ header: z.object({ title: z.object({ content: z.string() }) }) })

/** What events and the API give for a card, unless the whole card is asked for. */
export const outlineOf = (card: unknown) => ({
  title: titled.safeParse(card).data?.header.title.content ?? null,
  elements: [
    [
      { tag: 'img', image_key: 'img_v3_placeholder' },
      { tag: 'text', text: '请升级至最新版本客户端，以查看内容' },
    ],
  ],
})
