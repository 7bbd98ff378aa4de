import type { Log } from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import { pino } from 'pino'
import pretty from 'pino-pretty'

/** JSON lines, or plain ones for a person at a terminal. Secrets are masked in both. */
export function makeLog({ mask }: Secrets, file: string | undefined): Log {
  const stream =
    file === undefined && process.stderr.isTTY
      ? pretty({ destination: 2, singleLine: true, sync: true })
      : pino.destination({ dest: file ?? 2, sync: true })
  const options = { base: null, timestamp: pino.stdTimeFunctions.isoTime }
  return pino({ ...options, hooks: { streamWrite: mask } }, stream)
}
