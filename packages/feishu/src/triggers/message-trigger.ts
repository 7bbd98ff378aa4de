import type { Sender, Trigger } from '@remit/core'
import type { ChatMessage } from '../messages/message.ts'
import { readContent } from '../messages/read-content.ts'
import type { Feishu } from '../source/feishu.ts'
import { messageKey, placeOf } from './place.ts'

export const senderOf = ({ directory }: Feishu, id: string, bot = false): Sender => ({
  id,
  name: directory.nameOf(id) ?? id,
  bot,
})

/** Its id is the message's, because a redelivery comes under a new event id. */
export function messageTrigger(feishu: Feishu, message: ChatMessage, isDirect: boolean): Trigger {
  const { message_id: messageId, root_id: rootId, thread_id: topicId } = message
  const { text, mentions, attachments } = readContent(message)
  return {
    id: messageKey(messageId),
    place: placeOf(feishu.settings, {
      chatId: message.chat_id,
      directWith: isDirect ? message.senderId : null,
      messageId,
      rootId: rootId ?? messageId,
      parentId: message.parent_id,
      topicId,
      // A topic opened halfway down a reply tree would have another root, and be another Thread.
      inTopic: topicId !== null || (rootId === null && !isDirect),
      mentions,
    }),
    sender: senderOf(feishu, message.senderId, !message.isFromPerson),
    occurredAt: new Date(message.create_time).toISOString(),
    body: {
      kind: 'message',
      messageId: messageKey(messageId),
      event: message.type,
      text,
      title: null,
      topLevel: rootId === null,
      attachments,
    },
  }
}

/** Feishu says neither who recalled a message nor in which reply tree it was. */
export const recallTrigger = (
  { settings }: Feishu,
  chatId: string,
  messageId: string,
): Trigger => ({
  id: `${messageKey(messageId)}:recalled`,
  place: placeOf(settings, { chatId, rootId: messageId }),
  sender: { id: 'feishu', name: 'Feishu', bot: true },
  occurredAt: new Date().toISOString(),
  body: { kind: 'fact', type: 'message-recalled', messageId: messageKey(messageId) },
})
