import type { Trigger } from '@remit/core'
import { z } from 'zod'
import { id } from '../messages/message.ts'
import type { Feishu } from '../source/feishu.ts'
import { senderOf } from './message-trigger.ts'
import { messageKey, placeOf } from './place.ts'

/** The `event` of a message that was typed into a card. */
export const CARD_ANSWER = 'card_answer'

const buttonValue = z.object({
  rootId: id.nullable(),
  inTopic: z.boolean(),
  isDirect: z.boolean(),
  language: z.enum(['en', 'zh']),
  /** Absent from the button that submits an answer. */
  action: z
    .object({
      command: z.enum(['stop', 'continue', 'approve', 'not-secret', 'publish', 'discard', 'retry']),
      ticketId: z.int().positive(),
      occasion: z.string(),
    })
    .optional(),
  /** The agent's question that the answer is to. */
  asked: z.object({ ticketId: z.int().positive(), position: z.int() }).optional(),
})

/** What a button carries. It says what is asked for, and never by whom or with what right. */
export type ButtonValue = z.output<typeof buttonValue>

export const clickEvent = z.object({
  event_id: z.string(),
  operator: z.object({ open_id: id }),
  action: z.object({ value: buttonValue, form_value: z.object({ answer: z.string() }).nullish() }),
  context: z.object({ open_message_id: id, open_chat_id: id }),
})

export function clickTrigger(feishu: Feishu, click: z.output<typeof clickEvent>): Trigger {
  const { rootId, inTopic, isDirect, language, action, asked } = click.action.value
  const { open_chat_id: chatId, open_message_id: messageId } = click.context
  const { open_id: clicker } = click.operator
  return {
    id: messageKey(`click:${click.event_id}`),
    place: placeOf(feishu.settings, {
      chatId,
      directWith: isDirect ? clicker : null,
      messageId,
      rootId,
      inTopic,
    }),
    sender: senderOf(feishu, clicker),
    occurredAt: new Date().toISOString(),
    body: action
      ? { kind: 'action', ...action, language }
      : {
          kind: 'message',
          // Every answer to one card is a version of one message, of which one is acted on.
          messageId: messageKey(`${messageId}:answer`),
          event: CARD_ANSWER,
          text: click.action.form_value?.answer ?? '',
          title: null,
          answers: asked,
        },
  }
}
