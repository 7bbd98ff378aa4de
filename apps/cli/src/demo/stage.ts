import { setTimeout } from 'node:timers/promises'
import { styleText } from 'node:util'
import type { Repository } from '@remit/simulator'
import type { Api } from '@remit/api'
import { printable } from '../terminal/print.ts'

export interface Stage {
  shop: Repository
  api: Api
  /** How long any one step may take. */
  patienceMs: number
  signal: AbortSignal
}

const POLL_MS = 50

export const tell = (who: string, what: string) =>
  console.log(`\n${styleText('bold', who)} ${printable(what)}`)

export const quote = (text: string) =>
  console.log(
    styleText(
      'dim',
      printable(text.replaceAll(/<!--.*?-->/gs, '').trim()).replaceAll(/^/gm, '  │ '),
    ),
  )

export async function until<T>(
  { patienceMs, signal }: Stage,
  step: string,
  look: () => T | Promise<T>,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + patienceMs
  while (Date.now() < deadline) {
    const found = await look()
    if (found) return found
    await setTimeout(POLL_MS, undefined, { signal })
  }
  throw new Error(`This step did not happen: ${step}.`)
}
