// What `remit ask` says last of a change, so that a failure is not lost above its output.
import type { TicketDetail } from '@remit/api'

export const VERDICTS = {
  passed: 'The change passed verification.',
  failed: 'The change FAILED verification.',
  altered: 'The change is NOT VERIFIED: it alters what `verify` runs.',
  'old-tests-fail':
    'The change is NOT VERIFIED: it fails with the earlier version of the test files in which it deletes or skips tests.',
  'not-configured': 'The change is not verified.',
}

export type Verdict = keyof typeof VERDICTS

/** Of its last publication, if it has one. */
export function verdictOf({ publications }: TicketDetail): Verdict | undefined {
  const verification = publications.at(-1)?.verification
  if (verification?.result !== 'failed' && verification?.altered) return 'altered'
  return verification?.oldTestsFail ? 'old-tests-fail' : verification?.result
}

/** The cause is in the change, and not a lack of tests. */
export const isUnverified = (verdict?: Verdict) =>
  verdict === 'failed' || verdict === 'altered' || verdict === 'old-tests-fail'
