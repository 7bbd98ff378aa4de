import { call, play, type Script } from '@remit/simulator'
import { CHAT_REQUEST, CHAT_SCRIPT } from './chat-story.ts'
import { PROPOSAL_SCRIPT } from './proposal-story.ts'

const ISSUE_SCRIPT = {
  judge: () => ({
    decisions: [
      {
        action: 'open',
        message: 'm1',
        repository: 'acme/shop',
        profile: 'small-change',
        title: 'Count quantities in the cart total',
        reason: 'A teammate asks for a failing test to be fixed.',
      },
    ],
  }),
  agent: play(
    call('bash', { command: 'node --test' }),
    call('edit', {
      file_path: 'cart.js',
      old_string: 'sum + item.price',
      new_string: 'sum + item.price * item.quantity',
    }),
    call('bash', { command: 'node --test' }),
    call('submit', {
      title: 'Count quantities in the cart total',
      summary: '`total` added each price once. It now multiplies the price by the quantity.',
    }),
    call('bash', { command: "echo 'Each price counts once per unit.' >> README.md" }),
    call('submit', {
      title: 'Say how quantities count',
      summary: 'The README now says that each price counts once per unit.',
    }),
  ),
} satisfies Script

function scriptFor(text: string) {
  if (text.includes('cnets')) return PROPOSAL_SCRIPT
  return text.includes(CHAT_REQUEST) ? CHAT_SCRIPT : ISSUE_SCRIPT
}

/** What the scripted model says. The tools that it calls, and all that follows, are real. */
export const SCRIPT: Script = {
  judge: ({ text }) => scriptFor(text).judge(),
  agent: (request) => scriptFor(request.text).agent(request),
}
