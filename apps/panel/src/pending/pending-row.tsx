import type { PendingAction, PendingItem } from '@remit/api'
import { useId, useRef, useState } from 'react'
import { Link } from 'wouter'
import { Button } from '../controls/button.tsx'
import { api } from '../server/api.ts'
import { useAction } from '../server/use-action.ts'
import { passFocusOn } from '../shell/rows.ts'
import { Ago } from '../text/ago.tsx'
import { OutsideLink } from '../text/outside-link.tsx'
import { Prose } from '../text/prose.tsx'
import { MessageBox } from '../tickets/message-box.tsx'
import { useWords } from '../words/use-words.ts'
import { KINDS } from './kinds.ts'

export function PendingRow({ item }: { item: PendingItem }) {
  const words = useWords()
  const { id, kind, ticketId, detail, owner, url, since, repositories, actions } = item
  const { Icon, tone } = KINDS[kind]
  const row = useRef<HTMLLIElement>(null)
  const titleId = useId()
  const [isWriting, setWriting] = useState(false)
  const settle = useAction(async ({ action, text }: { action: PendingAction; text?: string }) => {
    await api('POST /pending/:id/:action', { params: { id, action }, body: { text } })
    passFocusOn(row.current)
    return words.pending.done[action]
  })

  const isQuestion = kind === 'answer'
  const subject = kind === 'paused' ? words.status.allPaused : item.subject
  const buttons = actions.filter((action) => action !== 'answer' || !isQuestion)
  return (
    <li
      className="item"
      ref={row}
      data-row
      tabIndex={-1}
      data-tone={tone}
      aria-labelledby={titleId}
    >
      <span className="emblem">
        <Icon />
      </span>
      <div className="stack tight">
        <div>
          <h2 id={titleId}>
            {ticketId === null ? (
              subject
            ) : (
              <Link className="title-link" href={`/tickets/${ticketId}`}>
                {subject}
              </Link>
            )}
          </h2>
          <p className="facts">
            <span className="kind">{words.pending.kinds[kind]}</span>
            {ticketId !== null && <span>{words.ticket.numbered(ticketId)}</span>}
            {repositories?.map((name) => (
              <span key={name}>{name}</span>
            ))}
            {owner && <span>{owner}</span>}
            <Ago at={since} />
            {kind !== 'review' && <OutsideLink url={url}>{words.thread}</OutsideLink>}
          </p>
        </div>
        {detail &&
          kind !== 'paused' &&
          (isQuestion ? <Prose text={detail} /> : <p className="muted small verbatim">{detail}</p>)}
        {actions.includes('answer') && (isQuestion || isWriting) && (
          <MessageBox
            label={isQuestion ? words.pending.yourAnswer : words.ticket.steer}
            autoFocus={isWriting}
            onSend={(text) => settle.mutateAsync({ action: 'answer', text })}
          />
        )}
      </div>
      <div className="cluster actions">
        {kind === 'review' && (
          <OutsideLink className="button" url={url}>
            {words.pending.review}
          </OutsideLink>
        )}
        {kind === 'scope' && (
          <Link className="button" href={`/tickets/${ticketId}?tab=diff`}>
            {words.pending.seeDiff}
          </Link>
        )}
        {buttons.map((action) => (
          <Button
            key={action}
            look={action === 'dismiss' || action === 'answer' ? 'quiet' : undefined}
            busy={settle.isPending && settle.variables.action === action}
            disabled={settle.isPending}
            onClick={() =>
              action === 'answer' ? setWriting(!isWriting) : settle.mutate({ action })
            }
          >
            {words.pending.actions[action]}
          </Button>
        ))}
      </div>
    </li>
  )
}
