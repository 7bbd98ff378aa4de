import type { Answers, Question } from '../protocol.ts'
import { tellHost } from './host.ts'

/** Numbers the questions of one type, and hands each its answer. */
function makeLine<Type extends Question['type']>() {
  const waiting = new Map<number, (answer: Answers[Type]) => void>()
  let calls = 0
  return {
    ask(question: (call: number) => Extract<Question, { type: Type }>) {
      const { promise, resolve } = Promise.withResolvers<Answers[Type]>()
      waiting.set(++calls, resolve)
      tellHost(question(calls))
      return promise
    },
    answer(call: number, answer: Answers[Type]) {
      waiting.get(call)?.(answer)
      waiting.delete(call)
    },
  }
}

export const toolCalls = makeLine<'call-tool'>()
export const maskings = makeLine<'mask'>()
export const installs = makeLine<'install'>()
