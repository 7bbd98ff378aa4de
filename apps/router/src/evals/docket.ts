import type { Context, Policy } from '@remit/core'
import type { Heard } from '../gate/gated.ts'
import type { Choices } from './verdict.ts'

/** A message that is before the judge. */
export interface Item extends Heard {
  /** Short, for the judge to cite. */
  id: string
  /** What the judge asked about it, if it did. */
  question: string | null
  context: Context
}

const MAX_MESSAGE_CHARS = 6000
const MAX_CONTEXT_MESSAGES = 8
const MAX_CONTEXT_CHARS = 1500

/** Keeps both ends, as a request comes before a pasted log or after it. */
function shorten(text: string, max: number): string {
  if (text.length <= max) return text
  return `${text.slice(0, max / 2)}\n[…]\n${text.slice(-max / 2)}`.toWellFormed()
}

/** What the judge is shown. What changes least comes first, for the provider's cache. */
export function writeDocket(policy: Policy, items: Item[]): { text: string; choices: Choices } {
  const repositories = [...new Set(items.flatMap(({ reading }) => reading.repositories))].filter(
    (name) => name in policy.repositories,
  )
  const text = JSON.stringify({
    profiles: Object.entries(policy.profiles).map(([name, { when, write }]) => ({
      name,
      when,
      readOnly: !write,
    })),
    repositories,
    context: [...new Set(items.map(({ context }) => context))].map(({ title, messages }) => ({
      title,
      messages: messages
        .filter((_message, index) => index === 0 || index > messages.length - MAX_CONTEXT_MESSAGES)
        .map((message) => ({ ...message, text: shorten(message.text, MAX_CONTEXT_CHARS) })),
    })),
    messages: items.map(({ id, trigger, reading, question }) => ({
      id,
      author: trigger.sender.name,
      text: shorten(reading.text, MAX_MESSAGE_CHARS),
      youAsked: question ?? undefined,
    })),
  })
  const messages = items.map(({ id }) => id)
  return { text, choices: { messages, repositories, profiles: Object.keys(policy.profiles) } }
}
