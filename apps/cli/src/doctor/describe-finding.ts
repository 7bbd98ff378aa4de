import type { Finding } from '@remit/core'

export const describeFinding = (finding: Finding): string =>
  `${finding.check}: ${finding.detail}${finding.status === 'ok' ? '' : `\nFix: ${finding.fix}`}`
