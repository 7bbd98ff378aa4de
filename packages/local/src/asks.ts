import type { Message, Trigger } from '@remit/core'
import { z } from 'zod'
import { callTriggerId, placeOf, SOURCE_NAME, type ApiCall } from './triggers.ts'

export const askAddress = z.object({
  ask: z.string(),
  repository: z.string(),
  profile: z.string().nullable(),
})

export type AskAddress = z.output<typeof askAddress>

/** Each request from the CLI or the panel is a Thread, and a Conversation, of its own. */
export const askThread = (id: string) => `${SOURCE_NAME}:ask:${id}`

export function askMessage(call: ApiCall, address: AskAddress, text: string): Trigger<Message> {
  const id = callTriggerId(call)
  return {
    id,
    place: { ...placeOf(askThread(address.ask)), address },
    sender: call.sender,
    occurredAt: new Date().toISOString(),
    body: { kind: 'message', messageId: id, event: 'ask', text, title: null },
  }
}
