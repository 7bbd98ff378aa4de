import type { TicketDetail } from '@remit/api'
import { Card } from '../controls/card.tsx'
import { useWords } from '../words/use-words.ts'

const PARTS = [
  ['queueMs', 'grey'],
  ['preparationMs', 'amber'],
  ['modelMs', 'blue'],
  ['toolsMs', 'green'],
] as const

/** Waiting for a person stays out of the bar, as a night of it would hide all the rest. */
export function TimeChart({ time }: { time: TicketDetail['time'] }) {
  const { ticket: words, duration } = useWords()
  return (
    <Card title={words.time}>
      <div className="split" aria-hidden>
        {PARTS.map(([part, tone]) => (
          <span key={part} data-tone={tone} style={{ flexGrow: time[part] }} />
        ))}
      </div>
      <ul className="small">
        {PARTS.map(([part, tone]) => (
          <li key={part} className="cluster spread">
            <span className="legend" data-tone={tone}>
              {words.timeParts[part]}
            </span>
            {duration(time[part])}
          </li>
        ))}
      </ul>
      <p className="cluster spread muted small">
        <span>{words.timeParts.waitingMs}</span>
        {duration(time.waitingMs)}
      </p>
    </Card>
  )
}
