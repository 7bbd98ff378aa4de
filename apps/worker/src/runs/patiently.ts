import { PermanentError } from '@remit/core'
import pRetry from 'p-retry'
import { RunEnded } from './run.ts'

/** Waits out about half a minute's outage of a Source or Forge. `call` must be safe to repeat. */
export const patiently = <T>(call: () => Promise<T>, signal: AbortSignal): Promise<T> =>
  pRetry(call, {
    retries: 6,
    minTimeout: 500,
    signal,
    shouldRetry: ({ error }) => !(error instanceof PermanentError || error instanceof RunEnded),
  })
