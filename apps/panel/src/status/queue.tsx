import type { Status } from '@remit/api'
import { Card } from '../controls/card.tsx'
import { useWords } from '../words/use-words.ts'

const STAGES = ['arriving', 'judging', 'queued', 'running', 'unsent'] as const

export function Queue({ queue }: Pick<Status, 'queue'>) {
  const words = useWords().status
  return (
    <Card title={words.queue}>
      <dl className="stack tight">
        {STAGES.map((stage) => (
          <div key={stage} className="cluster spread">
            <dt className="muted">{words.stages[stage]}</dt>
            <dd>{queue[stage]}</dd>
          </div>
        ))}
      </dl>
    </Card>
  )
}
