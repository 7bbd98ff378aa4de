import { MessageId, type UserMessage } from '@deepseek-ai/dsh-llm'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import type { Message } from '../protocol.ts'

export function toUserMessage({ id, text, from }: Message): UserMessage {
  return {
    id: MessageId(id),
    role: 'user',
    content: [{ type: 'text', text }],
    source: from === 'person' ? { kind: 'user' } : { kind: 'plugin', plugin: 'remit' },
  }
}

/** DSH's plugins write user messages too. */
export function isFromHost({ source }: UserMessage): boolean {
  return source.kind === 'user' || (source.kind === 'plugin' && source.plugin === 'remit')
}

/** The host's messages that these events show entering the model's context. */
export function readIds(events: readonly SessionEvent[]): string[] {
  return events.flatMap((event) =>
    event.type === 'user/message' && isFromHost(event.data) ? [event.data.id] : [],
  )
}
