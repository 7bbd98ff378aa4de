import { z } from 'zod'
import type { Api } from '../api/make-api.ts'
import { unlessRefused } from '../api/refusal.ts'
import type { Feishu } from '../source/feishu.ts'
import { messageItem, type ChatMessage } from './message.ts'
import { readContent } from './read-content.ts'

const MAX_FORWARDED = 100

const items = z.object({ data: z.object({ items: z.array(messageItem) }) })

/** A message, followed by those inside it if it is a merged forward. Empty if it cannot be had. */
export async function fetchMessage(api: Api, messageId: string): Promise<ChatMessage[]> {
  const answer = await unlessRefused(
    api.request('GET', `/im/v1/messages/${messageId}`),
    'gone',
    'setup',
    'chat',
    'format',
  )
  return answer ? items.parse(answer).data.items : []
}

/** A merged forward as a quotation, since its words are not its sender's. */
export async function quoteForward({ api, directory }: Feishu, messageId: string): Promise<string> {
  const [, ...inside] = await fetchMessage(api, messageId)
  const lines = inside
    .slice(0, MAX_FORWARDED)
    .map((it) => `${directory.nameOf(it.senderId) ?? it.senderId}: ${readContent(it).text}`)
  return ['[forwarded messages]', ...lines.map((line) => line.replaceAll(/^/gm, '> '))].join('\n')
}

export interface Span {
  sinceMs?: number
  untilMs?: number
  limit: number
}

/** The latest messages of a chat or topic, oldest first. None if the app may not read them. */
export async function fetchHistory(
  api: Pick<Api, 'list'>,
  [type, id]: ['chat' | 'thread', string],
  { sinceMs = 0, untilMs, limit }: Span,
): Promise<ChatMessage[]> {
  const params = {
    container_id_type: type,
    container_id: id,
    sort_type: 'ByCreateTimeDesc',
    page_size: 50,
    end_time: type === 'chat' && untilMs ? Math.ceil(untilMs / 1000) : undefined,
  }
  async function collect() {
    const found: ChatMessage[] = []
    for await (const message of api.list('/im/v1/messages', params, messageItem)) {
      if (message.create_time < sinceMs) break
      if (message.create_time <= (untilMs ?? Infinity) && found.push(message) === limit) break
    }
    return found.toReversed()
  }
  return (await unlessRefused(collect(), 'setup', 'chat', 'gone')) ?? []
}
