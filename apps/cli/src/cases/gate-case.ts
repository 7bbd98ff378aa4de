import { gate, type Reading, type Trigger } from '@remit/core'
import { readMessage } from '@remit/github'
import type { MessageCase } from './read-cases.ts'

const STANDINGS = { writer: 'authorised', stranger: 'stranger', bot: 'bot' } as const

/** Takes a case through GitHub's parsing and the gate, with no I/O. */
export function gateCase(
  { id, text, bot, sender, subscribed }: MessageCase,
  repository = 'acme/shop',
) {
  const trigger: Trigger = {
    id: String(id),
    place: {
      source: 'case',
      conversation: '',
      thread: '',
      pullRequest: null,
      url: null,
      address: null,
    },
    sender: { id: sender, name: sender, bot: sender === 'bot' },
    occurredAt: new Date().toISOString(),
    body: { kind: 'message', messageId: String(id), event: 'comment', text, title: null },
  }
  const reading: Reading = {
    repositories: [repository],
    standing: STANDINGS[sender],
    ...readMessage({ text }, [bot, `${bot}[bot]`]),
  }
  const own = { ticketId: 1, role: 'own-pull-request', muted: false } as const
  const surroundings = { subscriptions: subscribed ? [own] : [], actedOn: false, askedBack: false }
  return { trigger, reading, surroundings, routing: gate(trigger, reading, surroundings) }
}

export function explainCase(message: MessageCase) {
  const { reading, routing } = gateCase(message)
  const { route, reason } = routing
  return { id: message.id, addressed: reading.addressee === 'remit', route, reason }
}
