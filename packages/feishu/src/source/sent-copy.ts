// Finds a notice that an earlier attempt delivered, once Feishu no longer drops a repeat itself.
import { createHash } from 'node:crypto'
import { z } from 'zod'
import { parseJson } from '../api/client.ts'
import type { Feishu } from '../api/feishu.ts'
import type { Form } from '../messages/cards.ts'
import {
  fetchHistory,
  fetchMessage,
  type ChatMessage,
  type Container,
} from '../messages/message.ts'
import type { Address } from '../messages/place.ts'

const UUID_LASTS_MS = 3_600_000
const CLOCK_MARGIN_MS = 5 * 60_000
const MAX_MESSAGES = 1000

/**
 * Names a notice in its card, whose text may change and is not read back exactly. It is an
 * `element_id`, which begins with a letter and has at most 20 characters.
 */
export const markerOf = (key: string) =>
  `n${createHash('sha256').update(key).digest('hex').slice(0, 19)}`

export const mayHaveOutlivedUuid = (createdAt: Date) =>
  Date.now() - createdAt.getTime() > UUID_LASTS_MS - CLOCK_MARGIN_MS

interface Sought {
  createdAt: Date
  marker: string
  /** Plain text has no room for a marker, so it is known by its words and its Thread. */
  texts: Form[]
}

/** The newest copy. There is none in a group whose history the app may not read. */
export async function findSentCopy(
  feishu: Feishu,
  address: Address,
  { createdAt, marker, texts }: Sought,
): Promise<ChatMessage | undefined> {
  const { ids } = await feishu.directory.bot()
  const isCopy = ({ senderId, type, content, root_id }: ChatMessage) =>
    ids.includes(senderId) &&
    (type === 'interactive'
      ? content.includes(marker)
      : root_id === address.rootId && texts.some((it) => textOf(it.content) === textOf(content)))

  const range = { sinceMs: createdAt.getTime() - CLOCK_MARGIN_MS, limit: MAX_MESSAGES }
  const topicId = await topicOf(feishu, address)
  const topic: Container[] = topicId ? [['thread', topicId]] : []
  for (const container of [...topic, ['chat', address.chatId] satisfies Container]) {
    const copy = (await fetchHistory(feishu.api, container, range)).findLast(isCopy)
    if (copy) return copy
  }
  return undefined
}

const plainText = z.object({ text: z.string() })

const textOf = (content: string) => plainText.safeParse(parseJson(content)).data?.text

/** The reply itself may have opened the topic, on its message or else on the root. */
async function topicOf({ api }: Feishu, { topicId, inTopic, messageId, rootId }: Address) {
  if (topicId || !inTopic) return topicId
  for (const id of new Set([messageId, rootId])) {
    const [message] = id ? await fetchMessage(api, id) : []
    if (message?.thread_id) return message.thread_id
  }
  return null
}
