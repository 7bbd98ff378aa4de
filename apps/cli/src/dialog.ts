import * as prompts from '@clack/prompts'
import type { Dialog } from '@remit/core/integration'
import { Cancelled, print, printable } from './terminal.ts'

export const unattended: Dialog = {
  attended: false,
  text: async (_message, initial = '') => initial,
  secret: async () => '',
  choose: async (_message, choices) => Object.keys(choices)[0],
  say: (text, tone) => print(tone === 'warning' ? `Warning: ${text}` : text),
}

async function answered(asking: Promise<string | symbol | undefined>): Promise<string> {
  const answer = await asking
  if (typeof answer === 'symbol') throw new Cancelled()
  return answer?.trim() ?? ''
}

const LOGS = { ok: prompts.log.success, warning: prompts.log.warn, failed: prompts.log.error }

export const atTerminal: Dialog = {
  attended: true,
  text: (message, initialValue, problemWith) =>
    answered(
      prompts.text({
        message,
        initialValue,
        validate: (answer = '') => problemWith?.(answer.trim()),
      }),
    ),
  secret: (message) => answered(prompts.password({ message })),
  choose(message, choices) {
    const options = Object.entries(choices).map(([value, label]) => ({ value, label }))
    return answered(prompts.select({ message, options }))
  },
  say: (text, tone) => (tone ? LOGS[tone] : prompts.log.message)(printable(text)),
}

/** Offers the last answer when a question comes again, as it does after a failed check. */
export function keepingAnswers(dialog: Dialog): Dialog {
  const answers = new Map<string, string>()
  return {
    ...dialog,
    async text(message, initial, problemWith) {
      // With another default, as for another provider, it is another question.
      const key = JSON.stringify([message, initial])
      const answer = await dialog.text(message, answers.get(key) ?? initial, problemWith)
      answers.set(key, answer)
      return answer
    },
    async choose(message, choices) {
      const last = Object.entries(choices).filter(([value]) => value === answers.get(message))
      const answer = await dialog.choose(message, { ...Object.fromEntries(last), ...choices })
      if (answer !== undefined) answers.set(message, answer)
      return answer
    },
  }
}

export const hasTerminal = () => process.stdin.isTTY && process.stdout.isTTY
