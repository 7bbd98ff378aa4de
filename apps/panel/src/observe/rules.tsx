import type { RuleView } from '@remit/api'
import { useQuery } from '@tanstack/react-query'
import { useSession } from '../access/session.ts'
import { Card } from '../controls/card.tsx'
import { Loaded } from '../controls/loaded.tsx'
import { Segmented } from '../controls/segmented.tsx'
import { api } from '../server/api.ts'
import { useAction } from '../server/use-action.ts'
import { percent } from '../words/percent.ts'
import { useWords } from '../words/use-words.ts'

const MODES = ['off', 'observe', 'auto'] as const

export function Rules() {
  const words = useWords().observe
  const rules = useQuery({ queryKey: ['rules'], queryFn: () => api('GET /rules') })
  return (
    <Card title={words.rules}>
      <Loaded query={rules}>
        {(rules) =>
          rules.length === 0 ? (
            <p className="muted">{words.noRules}</p>
          ) : (
            <ul className="plain-rows">
              {rules.map((rule) => (
                <Rule key={rule.name} rule={rule} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  )
}

function Rule({ rule: { name, mode, description, precision, marked, found } }: { rule: RuleView }) {
  const words = useWords().observe
  const { isAdmin } = useSession()
  const change = useAction(async (mode: RuleView['mode']) => {
    await api('PUT /rules/:name/mode', { params: { name }, body: { mode } })
    const now = (await api('GET /rules')).find((rule) => rule.name === name)
    if (now?.mode !== mode) throw new Error(words.allOff)
    return words.switched(name, words.modes[mode])
  })
  return (
    <li className="stack tight">
      <div>
        <h3>{name}</h3>
        <p className="muted small">{description}</p>
      </div>
      <div className="cluster spread">
        <p className="small">
          <span className="muted">{words.precision}</span> <strong>{percent(precision)}</strong>
        </p>
        <Segmented
          label={words.modeOf(name)}
          values={MODES}
          names={words.modes}
          value={change.isPending ? change.variables : mode}
          disabled={!isAdmin}
          onChange={change.mutate}
        />
      </div>
      <p className="muted small">{words.sample(marked, found)}</p>
    </li>
  )
}
