import { call } from '@remit/simulator'
import { sourcePath } from './source-files.ts'

export const READS = 100

/** A Policy under which an agent may take that many steps without changing anything. */
export const PATIENT = {
  profiles: {
    change: { budget: { steps: 999, toolCalls: 999, stallSteps: 999, cost: 20, tokens: 1e9 } },
  },
}

/** An agent that reads 3 kB of one file at each step, which stops short of a compaction. */
export const readFiles =
  (then) =>
  (request, ...rest) => {
    const { steps, lastToolResults } = request
    if (steps >= READS) return then(request, ...rest)
    if (steps > 0 && !lastToolResults[0].includes('export const'))
      throw new Error('Nothing was read.')
    return call('read', { file_path: sourcePath(steps), limit: 60 })
  }
