import type { Command } from 'commander'
import { api } from '../api-client.ts'
import { print, printJson } from '../terminal/print.ts'
import { table, type Columns } from '../terminal/table.ts'

export interface ListOptions {
  json?: boolean
  limit: string
}

export const withListOptions = (command: Command) =>
  command.option('--json', 'print JSON').option('--limit <n>', 'how many, newest first', '50')

export async function printList<Row>(
  path: string,
  { json, limit }: ListOptions,
  whenEmpty: string,
  columns: Columns<Row>,
): Promise<void> {
  const rows = await api<Row[]>('GET', `${path}?${new URLSearchParams({ limit }).toString()}`)
  if (json) printJson(rows)
  else print(rows.length === 0 ? whenEmpty : table(rows, columns))
}
