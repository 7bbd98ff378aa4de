const TROUBLE =
  /\b(error|fail(s|ed|ure|ing)?|panic(ked)?|exception|traceback|not ok)\b|Error\b|[✗✕×]/i
const LINES_BEFORE = 3
const LINES_AFTER = 8
const LAST_LINES = 30
const MAX_LINE_CHARS = 400

/**
 * The part of a CI log that is likeliest to say why it failed: how the failing step ended, and
 * then the lines around each sign of trouble, from the first on, for as long as there is room.
 */
export function relevantPart(log: string, maxChars: number): string {
  const all = log.trimEnd().split(/\r?\n/)
  // What follows the last error that the runner reports is its clean-up.
  const end = all.findLastIndex((line) => line.startsWith('##[error]')) + 1 || all.length
  const lines = all.slice(0, end).map((line) => line.slice(0, MAX_LINE_CHARS).toWellFormed())

  const kept = new Set<number>()
  let used = 0
  function keep(index: number, limit: number) {
    const line = lines[index]
    if (line === undefined || kept.has(index) || used + line.length + 3 > limit) return
    kept.add(index)
    used += line.length + 3
  }
  for (let back = 1; back <= LAST_LINES; back++) keep(end - back, maxChars / 2)
  for (const [index, line] of lines.entries()) {
    if (!TROUBLE.test(line)) continue
    for (let near = -LINES_BEFORE; near <= LINES_AFTER; near++) keep(index + near, maxChars)
  }
  return lines
    .flatMap((line, index) => {
      if (!kept.has(index)) return []
      return index === 0 || kept.has(index - 1) ? [line] : ['…', line]
    })
    .join('\n')
}
