import type { Status } from '@remit/api'
import { Callout } from '../controls/callout.tsx'
import { Card } from '../controls/card.tsx'
import { Meter } from '../controls/meter.tsx'
import { useWords } from '../words/use-words.ts'

export function Workers({ workers }: Pick<Status, 'workers'>) {
  const words = useWords().status
  return (
    <Card title={words.workers} aside={<span className="muted small">{words.slotsInUse}</span>}>
      {workers.length === 0 && <Callout tone="amber">{words.noWorkers}</Callout>}
      {workers.map(({ name, running, slots }) => (
        <Meter key={name} label={name} value={running} max={slots} format={String} />
      ))}
    </Card>
  )
}
