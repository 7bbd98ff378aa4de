import { createRequire } from 'node:module'
import { printable } from './print.ts'

export type Columns<Row> = Record<string, (row: Row) => string | number | null | undefined>

const MAX_CELL_CHARS = 80

const require = createRequire(import.meta.url)

/** The library takes as long to load as Node does to start, so plain text does without it. */
function stringWidth(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length
  const library: typeof import('string-width') = require('string-width')
  return library.default(text)
}

function cell(value: string | number | null | undefined): string {
  const text = printable(String(value ?? '').replaceAll(/\s+/g, ' '))
  const isLong = text.length > MAX_CELL_CHARS && !URL.canParse(text)
  return isLong ? `${text.slice(0, MAX_CELL_CHARS - 1).toWellFormed()}…` : text
}

export function table<Row>(rows: Row[], columns: Columns<Row>): string {
  const lines = [
    Object.keys(columns).map((heading) => heading.toUpperCase()),
    ...rows.map((row) => Object.values(columns).map((read) => cell(read(row)))),
  ]
  const widths = Object.keys(columns).map((_heading, column) =>
    Math.max(...lines.map((line) => stringWidth(line[column] ?? ''))),
  )
  const pad = (text: string, column: number) =>
    text + ' '.repeat((widths[column] ?? 0) - stringWidth(text))
  return lines.map((line) => line.map(pad).join('  ').trimEnd()).join('\n')
}

/** How long ago, in one unit. */
export function age(instant: string): string {
  const seconds = Math.max(0, (Date.now() - Date.parse(instant)) / 1000)
  if (seconds < 60) return `${Math.floor(seconds)}s`
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`
}
