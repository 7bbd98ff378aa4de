import { randomBytes, randomUUID } from 'node:crypto'
import type { Message, Sender, Trigger } from '@remit/core'
import { z } from 'zod'
import { placeOf, SOURCE_NAME } from './triggers.ts'

export const askAddress = z.object({
  ask: z.string(),
  repository: z.string(),
  profile: z.string().nullable(),
})

export type AskAddress = z.output<typeof askAddress>

export const newAskId = () => randomBytes(6).toString('hex')

/** Each request from the CLI or the panel is a Thread, and a Conversation, of its own. */
export const askThread = (id: string) => `${SOURCE_NAME}:ask:${id}`

export function askMessage(sender: Sender, address: AskAddress, text: string): Trigger<Message> {
  const id = `${SOURCE_NAME}:message:${randomUUID()}`
  return {
    id,
    place: { ...placeOf(askThread(address.ask)), address },
    sender,
    occurredAt: new Date().toISOString(),
    body: { kind: 'message', messageId: id, event: 'ask', text, title: null },
  }
}
