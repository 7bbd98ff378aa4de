import { z } from 'zod'

const tokens = z.number().nonnegative().catch(0)

/** DSH's `inputTokens` leaves out cache hits, as ours does. */
const usage = z
  .object({ inputTokens: tokens, cacheReadTokens: tokens, outputTokens: tokens })
  .transform(({ cacheReadTokens, ...rest }) => ({ ...rest, cachedInputTokens: cacheReadTokens }))
  .optional()
  .catch(undefined)

const blocks = z
  .array(
    z.object({
      type: z.string().optional(),
      text: z.string().optional(),
      isError: z.boolean().optional(),
    }),
  )
  .catch([])

const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({
    type: z.literal(type),
    time: z.number(),
    data: z.preprocess((data) => data ?? {}, z.object(shape)),
  })

/** Only as much of DSH's log as the analysis reads. */
const logEvent = z.discriminatedUnion('type', [
  event('turn/start', { turn: z.number().optional() }),
  event('turn/end', { reason: z.object({ kind: z.string() }).catch({ kind: 'unknown' }) }),
  event('step/start', {}),
  event('request/header', { header: z.object({ config: z.object({ model: z.string() }) }) }),
  event('assistant/message', {
    usage,
    message: z.object({ content: blocks }).catch({ content: [] }),
  }),
  event('compaction/summary', { usage }),
  event('tool/call', { callId: z.string(), name: z.string().default('') }),
  event('tool/result', {
    message: z.object({ source: z.object({ callId: z.string() }), content: blocks }),
  }),
])

const KNOWN = new Set<unknown>(logEvent.options.map(({ shape }) => shape.type.value))

export type LogEvent =
  | z.output<typeof logEvent>
  | { type: 'other'; time?: number }
  | { type: 'unreadable'; time?: undefined }

/** Hands over the events of a log as its text arrives, holding one line at a time. */
export async function forEachEvent(
  text: AsyncIterable<string> | Iterable<string>,
  use: (event: LogEvent) => void,
): Promise<void> {
  const useLine = (line: string) => line.trim() && use(parseEvent(line))
  let rest = ''
  for await (const piece of text) {
    const lines = piece.split('\n')
    lines[0] = rest + lines[0]
    rest = lines.pop() ?? ''
    lines.forEach(useLine)
  }
  useLine(rest)
}

function parseEvent(line: string): LogEvent {
  try {
    const row: unknown = JSON.parse(line)
    if (typeof row !== 'object' || row === null || !('type' in row)) return { type: 'unreadable' }
    if (KNOWN.has(row.type)) return logEvent.parse(row)
    // Most of a log is chunks of streamed text, which are too many to put through a schema.
    return {
      type: 'other',
      time: 'time' in row && typeof row.time === 'number' ? row.time : undefined,
    }
  } catch {
    return { type: 'unreadable' }
  }
}
