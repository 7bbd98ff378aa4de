import { count, dollars } from '@remit/core/amounts'
import { duration } from '../terminal/duration.ts'
import { table, type Columns } from '../terminal/table.ts'
import type { Analysis, Figures } from './analyze-log.ts'

export interface NamedAnalysis extends Analysis {
  name: string
  /** A Ticket's own records know of time that its log does not. */
  ticket?: { queueMs: number; preparationMs: number }
}

type Measure = [
  label: string,
  read: (of: NamedAnalysis) => number | null | undefined,
  show: (value: number) => string,
]

const MEASURES: Measure[] = [
  ['Queue', ({ ticket }) => ticket?.queueMs, duration],
  ['Preparation', ({ ticket }) => ticket?.preparationMs, duration],
  ['In turns', ({ total }) => total.wallMs, duration],
  ['Model', ({ total }) => total.nonToolMs, duration],
  ['Tools', ({ total }) => total.toolMs, duration],
  ['Between turns', ({ total }) => total.waitingMs, duration],
  ['Steps', ({ total }) => total.steps, count],
  ['Steps after the last change', ({ total }) => total.stepsAfterLastChange, count],
  ['Tool calls', ({ total }) => total.toolCalls, count],
  ['Reasoning characters', ({ total }) => total.reasoningChars, count],
  ['Input tokens', ({ total }) => total.inputTokens, count],
  ['Cached input tokens', ({ total }) => total.cachedInputTokens, count],
  ['Output tokens', ({ total }) => total.outputTokens, count],
  ['Cost', ({ total }) => total.costMicros, dollars],
]

/** One log's totals and turns, or two logs' totals side by side. */
export function describeAnalyses(a: NamedAnalysis, b?: NamedAnalysis): string {
  const both = b ? [a, b] : [a]
  const measures = MEASURES.filter(([, read]) => both.some((each) => read(each) != null))
  const valueOf =
    (analysis: NamedAnalysis) =>
    ([, read, show]: Measure) => {
      const value = read(analysis)
      return value == null ? '-' : show(value)
    }
  const ratio = ([, read]: Measure) => {
    const [before, after] = both.map(read)
    return before && after != null ? `${(after / before).toFixed(2)}×` : ''
  }
  const values: Columns<Measure> = b
    ? { a: valueOf(a), b: valueOf(b), 'b/a': ratio }
    : { total: valueOf(a) }
  return [
    b ? `A: ${a.name}\nB: ${b.name}` : describeTurns(a),
    table(measures, { measure: ([label]) => label, ...values }),
    ...both.flatMap(caveats),
  ].join('\n\n')
}

const tokensOf = (of: Figures) => of.inputTokens + of.cachedInputTokens + of.outputTokens

const describeTurns = ({ turns }: Analysis) =>
  table(turns, {
    turn: ({ turn }) => turn,
    wall: ({ wallMs }) => duration(wallMs),
    model: ({ nonToolMs }) => duration(nonToolMs),
    tools: ({ toolMs }) => duration(toolMs),
    steps: ({ steps }) => steps,
    calls: ({ toolCalls }) => toolCalls,
    tokens: (turn) => count(tokensOf(turn)),
    end: ({ endReason }) => endReason,
  })

function caveats({ name, total, unreadableLines }: NamedAnalysis): string[] {
  return [
    unreadableLines > 0 && `${name}: ${count(unreadableLines)} unreadable line(s) were left out.`,
    total.costMicros === null && `${name}: its model has no price. Pass a --policy that sets one.`,
  ].filter((line) => line !== false)
}
