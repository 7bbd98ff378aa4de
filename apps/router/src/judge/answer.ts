// Gets an answer that passes the checks: finds its JSON, and sends a rejected one back with the error.
import { PermanentError } from '@remit/core'
import { z } from 'zod'
import type { JudgeInput } from './input.ts'

/** The calls that the judge gets for one input, if it answers each. */
const MAX_ANSWERS = 4

const MISSHAPEN = "The judge's model did not answer in the form that Remit needs."
const REMEDY =
  'If that recurs, set judge.model in the Policy to a stronger model, or choose one with `remit init`.'

/** The model reads the message, so it says what to do instead. */
export class JudgeOutputError extends PermanentError {
  override name = 'JudgeOutputError'
}

/** Its message lists what does not fit the schema, which is of use to the model and to no person. */
class MisshapenAnswer extends JudgeOutputError {}

/** Calls the judge until `check` accepts its output. Throws the last `JudgeOutputError` otherwise. */
export async function untilAccepted<Answer extends { output: string; cutOffAt?: number }, Actions>(
  input: JudgeInput,
  call: (input: JudgeInput) => Promise<Answer>,
  check: (output: string, input: JudgeInput) => Actions,
): Promise<{ answer: Answer; actions: Actions }> {
  let rejected: JudgeInput['rejected']
  for (let count = 1; ; count += 1) {
    const answer = await call({ ...input, rejected })
    try {
      return { answer, actions: check(answer.output, input) }
    } catch (error) {
      if (!(error instanceof JudgeOutputError)) throw error
      const cause = answer.cutOffAt
        ? `The answer was cut off at its limit of ${answer.cutOffAt} tokens. It must be shorter.`
        : error.message
      if (count === MAX_ANSWERS) {
        const isMisshapen = error instanceof MisshapenAnswer && !answer.cutOffAt
        throw new JudgeOutputError(
          `${isMisshapen ? MISSHAPEN : `The judge's last answer was refused: ${cause}`} ${REMEDY}`,
        )
      }
      rejected = { answer: answer.output, error: cause }
    }
  }
}

export function parseAnswer<Parsed>(output: string, schema: z.ZodType<Parsed>): Parsed {
  const parsed = schema.safeParse(parseJson(output))
  if (!parsed.success) throw new MisshapenAnswer(z.prettifyError(parsed.error))
  return parsed.data
}

/** Models without a JSON mode put the object in a code fence, after their reasoning, or amid prose. */
function parseJson(output: string): unknown {
  const answer = output.split('</think>').at(-1) ?? ''
  const fenced = Array.from(answer.matchAll(/^ *```\w*\s*\n([^]*?)\n *```/gm), ([, body]) => body)
  const braced = answer.slice(answer.indexOf('{'), answer.lastIndexOf('}') + 1)
  for (const text of [output, ...fenced.toReversed(), braced]) {
    try {
      return JSON.parse(text ?? '')
    } catch {
      continue
    }
  }
  throw new JudgeOutputError('The answer is not one complete JSON object.')
}
