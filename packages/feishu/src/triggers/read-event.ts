import { setTimeout } from 'node:timers/promises'
import type { Json, Trigger } from '@remit/core'
import { z } from 'zod'
import { WORDS } from '../cards/words.ts'
import { id, messageEvent } from '../messages/message.ts'
import type { Feishu } from '../source/feishu.ts'
import { clickEvent, clickTrigger } from './click-trigger.ts'
import { messageTrigger, recallTrigger } from './message-trigger.ts'

/** Of the three seconds that an answer may take. After it, a sender goes by their id. */
const NAME_PATIENCE_MS = 400

const recallEvent = z.object({ chat_id: id, message_id: id })

async function learnName({ directory }: Feishu, chatId: string, openId: string): Promise<void> {
  if (directory.nameOf(openId)) return
  await Promise.race([
    directory.roster(chatId).catch(() => null),
    setTimeout(NAME_PATIENCE_MS, null, { ref: false }),
  ])
}

export type EventReader = (
  feishu: Feishu,
  event: unknown,
) => Promise<{ trigger: Trigger; answer: Json }>

/** By event type. Each takes the fields of the event together with those of its header. */
export const EVENT_READERS: Record<string, EventReader> = {
  async 'im.message.receive_v1'(feishu, event) {
    const { message, isDirect } = messageEvent.parse(event)
    if (isDirect) feishu.directChats.add(message.chat_id)
    else if (message.isFromPerson) await learnName(feishu, message.chat_id, message.senderId)
    return { trigger: messageTrigger(feishu, message, isDirect), answer: {} }
  },

  async 'im.message.recalled_v1'(feishu, event) {
    const { chat_id, message_id } = recallEvent.parse(event)
    return { trigger: recallTrigger(feishu, chat_id, message_id), answer: {} }
  },

  async 'card.action.trigger'(feishu, event) {
    const click = clickEvent.parse(event)
    await learnName(feishu, click.context.open_chat_id, click.operator.open_id)
    const toast = { type: 'info', content: WORDS[click.action.value.language].received }
    return { trigger: clickTrigger(feishu, click), answer: { toast } }
  },
}
