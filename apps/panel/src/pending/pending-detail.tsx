import type { PendingItem } from '@remit/api'
import { Prose } from '../text/prose.tsx'
import { useTicket } from '../tickets/use-ticket.ts'
import { Violations } from '../tickets/violations.tsx'
import { useWords } from '../words/use-words.ts'

export function PendingDetail({ item: { kind, detail, ticketId } }: { item: PendingItem }) {
  const { limits, reasons } = useWords().ticket
  if (!detail) return null
  if (kind === 'answer') return <Prose text={detail} />
  // Whoever adopts these words answers for all of them, so no markup may hide any.
  if (kind === 'stranger') return <blockquote className="quote verbatim">{detail}</blockquote>
  if (kind === 'scope' && ticketId !== null) return <Refusal ticketId={ticketId} summary={detail} />
  const names: Partial<Record<string, string>> = kind === 'budget' ? { ...reasons, ...limits } : {}
  return <p className="muted small verbatim">{names[detail] ?? detail}</p>
}

function Refusal({ ticketId, summary }: { ticketId: number; summary: string }) {
  const violations = useTicket(ticketId).data?.runs.at(-1)?.stopReason?.violations
  return violations ? (
    <Violations violations={violations} />
  ) : (
    <p className="muted small">{summary}</p>
  )
}
