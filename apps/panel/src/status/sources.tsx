import type { Status } from '@remit/api'
import { useQuery } from '@tanstack/react-query'
import { Badge } from '../controls/badge.tsx'
import { Card } from '../controls/card.tsx'
import { api } from '../server/api.ts'
import { Ago } from '../text/ago.tsx'
import { useWords } from '../words/use-words.ts'

export function Sources({ sources }: Pick<Status, 'sources'>) {
  const words = useWords().status
  const names: Partial<Record<string, string>> = words.sourceNames
  const notes = useQuery({ queryKey: ['policy', 'notes'], queryFn: () => api('GET /notes') })
  return (
    <Card title={words.sources}>
      <ul className="plain-rows">
        {sources.map(({ name, problem, since }) => (
          <li key={name}>
            <p className="cluster spread">
              {names[name] ?? name}
              <Badge tone={problem ? 'red' : 'green'}>{problem ? words.down : words.healthy}</Badge>
            </p>
            {problem && (
              <p className="muted small">
                {problem} {since && <Ago at={since} />}
              </p>
            )}
          </li>
        ))}
        {notes.data?.map((note) => (
          <li key={note} className="muted small verbatim">
            {note}
          </li>
        ))}
      </ul>
    </Card>
  )
}
