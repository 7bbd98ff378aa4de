import type { DecisionView } from '@remit/api'
import type { EvalCase } from './judge-case.ts'

const BOT = 'remit'

function actionOf({ outcome, proposal, route }: DecisionView): EvalCase['expected'] {
  if (proposal || ['proposed', 'opened', 'evidence'].includes(outcome)) return 'open'
  if (route === 'candidate') return 'ignore'
  switch (outcome) {
    case 'delivered':
      return 'attach'
    case 'applied':
      return 'stop'
    case 'answered':
      return 'status'
    case 'asked':
      return 'ask'
    default:
      return 'decline'
  }
}

/** A marked Decision as a case. `wrong` means that it should have opened work, or should not have. */
export function exportCase(now: DecisionView): Omit<EvalCase, 'tickets'> | null {
  const decision = { ...now, ...now.markedAs }
  const { triggerId, text, mark, route, standing } = decision
  if (text === null || mark === null) return null
  const action = actionOf(decision)
  const refusal = route === 'candidate' ? 'ignore' : 'decline'
  // A request may have come by another name, by a label or in a chat.
  const lacksMention = route !== 'candidate' && !text.toLowerCase().startsWith(`@${BOT} `)
  return {
    id: triggerId,
    text: lacksMention ? `@${BOT}\n${text}` : text,
    bot: BOT,
    sender: standing === 'authorised' ? 'writer' : 'stranger',
    subscribed: false,
    expected: mark === 'right' ? action : action === 'open' ? refusal : 'open',
  }
}
