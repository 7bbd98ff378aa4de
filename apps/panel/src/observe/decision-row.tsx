import type { DecisionView } from '@remit/api'
import { Check, Play, X } from 'lucide-react'
import { Link } from 'wouter'
import { useSession } from '../access/session.ts'
import { Badge } from '../controls/badge.tsx'
import { Button } from '../controls/button.tsx'
import { Ago } from '../text/ago.tsx'
import { Excerpt } from '../text/excerpt.tsx'
import { OutsideLink } from '../text/outside-link.tsx'
import { useWords } from '../words/use-words.ts'

export const KEYS = { right: 'r', wrong: 'w', start: 's' }
const ICONS = { right: Check, wrong: X, start: Play }

export type Command = keyof typeof KEYS

export function commandsFor({ outcome, proposal, ticketId }: DecisionView): Command[] {
  if (outcome === 'proposed' && ticketId === null) return ['right', 'wrong', 'start']
  return proposal ? ['right', 'wrong'] : []
}

interface Props {
  decision: DecisionView
  underWay: Command | null
  onCommand: (command: Command) => void
}

export function DecisionRow({ decision, underWay, onCommand }: Props) {
  const { observe: words, ticket, thread } = useWords()
  const { id, proposal, sender, standing, text, reason, rule, outcome, mark, markedBy, ticketId } =
    decision
  const commands = useSession().mayAct ? commandsFor(decision) : []
  return (
    <li className="decision stack tight" data-row={id} tabIndex={-1}>
      <div>
        {proposal && <h2>{proposal.title}</h2>}
        <p className="facts">
          {outcome !== 'proposed' && (
            <Badge tone={outcome === 'opened' ? 'green' : 'grey'}>{words.outcomes[outcome]}</Badge>
          )}
          <span>{sender}</span>
          {standing === 'stranger' && <Badge tone="violet">{words.stranger}</Badge>}
          {proposal && <span>{proposal.repository}</span>}
          <Ago at={decision.decidedAt} />
          {ticketId !== null && (
            <Link href={`/tickets/${ticketId}`}>{ticket.numbered(ticketId)}</Link>
          )}
          <OutsideLink url={decision.url}>{thread}</OutsideLink>
        </p>
      </div>
      {text && <Excerpt text={text} />}
      <p className="muted small">
        {rule && <Badge tone="blue">{words.rule(rule)}</Badge>} {reason}
      </p>
      {(commands.length > 0 || mark) && (
        <div className="cluster">
          {commands.map((command) => (
            <Button
              key={command}
              icon={ICONS[command]}
              data-tone={command === 'wrong' ? 'red' : 'green'}
              aria-pressed={command === 'start' ? undefined : mark === command}
              aria-keyshortcuts={KEYS[command]}
              busy={underWay === command}
              onClick={() => onCommand(command)}
            >
              {words.commands[command]}
              <kbd aria-hidden>{KEYS[command]}</kbd>
            </Button>
          ))}
          {mark && <span className="muted small">{words.marked[mark](markedBy ?? '')}</span>}
        </div>
      )}
    </li>
  )
}
