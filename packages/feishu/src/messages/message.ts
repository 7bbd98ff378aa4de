import { z } from 'zod'

/** Feishu's ids go into the paths of requests. */
export const id = z.string().regex(/^[\w-]+$/)

const optionalId = z
  .union([id, z.literal('')])
  .nullish()
  .transform((value) => value || null)

const position = {
  message_id: id,
  chat_id: id,
  root_id: optionalId,
  parent_id: optionalId,
  thread_id: optionalId,
  create_time: z.coerce.number(),
}

const mentions = (id: z.ZodType<string>) =>
  z
    .array(z.object({ key: z.string(), id, name: z.string().default('') }))
    .nullish()
    .transform((list) => list ?? [])

const openId = z.object({ open_id: z.string().nullish() }).transform(({ open_id }) => open_id ?? '')

/** A message as the REST API gives it. */
export const messageItem = z
  .object({
    ...position,
    msg_type: z.string(),
    deleted: z.boolean().default(false),
    sender: z.object({ id: z.string(), sender_type: z.string() }),
    body: z.object({ content: z.string() }).optional(),
    mentions: mentions(z.string()),
  })
  .transform(({ msg_type, sender, body, ...rest }) => ({
    ...rest,
    type: msg_type,
    content: body?.content ?? '',
    senderId: sender.id,
    isFromPerson: sender.sender_type === 'user',
  }))

export type ChatMessage = z.output<typeof messageItem>

/** The same from an event, which spells it otherwise. */
export const messageEvent = z
  .object({
    sender: z.object({ sender_id: openId, sender_type: z.string() }),
    message: z.object({
      ...position,
      chat_type: z.string(),
      message_type: z.string(),
      content: z.string(),
      mentions: mentions(openId),
    }),
  })
  .transform(({ sender, message: { chat_type, message_type, ...rest } }) => ({
    isDirect: chat_type === 'p2p',
    message: {
      ...rest,
      type: message_type,
      deleted: false,
      senderId: sender.sender_id,
      isFromPerson: sender.sender_type === 'user',
    } satisfies ChatMessage,
  }))
