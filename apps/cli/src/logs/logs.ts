import type { Change, TicketDetail } from '@remit/api'
import { EventSourceParserStream } from 'eventsource-parser/stream'
import { api } from '../api-client.ts'
import { describeState } from '../terminal/describe-ticket.ts'
import { inertJson, print, printJson } from '../terminal/print.ts'

interface Entry {
  key: string
  at: string
  kind: string
  from: string
  text: string
}

const STEPS_PER_PAGE = 1000

export async function logs(id: string, { follow, json }: { follow?: boolean; json?: boolean }) {
  const readOn = makeReader(id)
  const show = (entries: Entry[]) => {
    for (const entry of entries) print(json ? inertJson(entry) : describeEntry(entry))
  }
  if (!follow) {
    const { entries } = await readOn()
    return json ? printJson(entries) : show(entries)
  }

  const events = (await api('GET /events'))
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .getReader()
  for (;;) {
    const data = await events.read().then(
      ({ value }) => value?.data,
      () => undefined,
    )
    if (!data) throw new Error(`Remit hung up before Ticket ${id} came to rest.`)
    const change: Change = JSON.parse(data)
    if (change.topic !== 'all' && !(change.topic === 'ticket' && change.id === Number(id))) continue
    const { ticket, entries, isAtRest } = await readOn()
    show(entries)
    if (!isAtRest) continue
    console.error(`Ticket ${ticket.id} is ${describeState(ticket)}.`)
    process.exitCode = ticket.waitingFor === 'failed' ? 1 : 0
    return events.cancel()
  }
}

/** Each call returns what has been added to the timeline since the last one. */
function makeReader(id: string) {
  const seen = new Set<string>()
  let after = 0
  return async () => {
    // The Ticket first: if it is at rest, the steps that are read next are all of them.
    const ticket = await api('GET /tickets/:id', { params: { id } })
    const entries = messagesOf(ticket).filter(({ key }) => !seen.has(key))
    for (const { key } of entries) seen.add(key)
    for (let isFull = true; isFull;) {
      const query = { after, limit: STEPS_PER_PAGE }
      const steps = await api('GET /tickets/:id/steps', { params: { id }, query })
      for (const { id: step, at, kind, tool, text } of steps) {
        if (text) entries.push({ key: `step:${step}`, at, kind, from: tool ?? 'agent', text })
        after = step
      }
      isFull = steps.length === STEPS_PER_PAGE
    }
    const isAtRest =
      ['waiting', 'ended'].includes(ticket.state) && ticket.runs.every((run) => run.endedAt)
    return { ticket, isAtRest, entries: entries.toSorted((a, b) => a.at.localeCompare(b.at)) }
  }
}

const messagesOf = ({ inbox, notices }: TicketDetail): Entry[] => [
  ...inbox.map(({ position, at, kind, author, text }) => ({
    key: `input:${position}`,
    at,
    kind,
    from: author,
    text: text ?? '',
  })),
  ...notices.map(({ id, at, type, text }) => ({
    key: `notice:${id}`,
    at,
    kind: type,
    from: 'Remit',
    text,
  })),
]

/** Further lines are indented, so that no text can pass for an entry. */
const describeEntry = ({ at, kind, from, text }: Entry) =>
  `${new Date(at).toTimeString().slice(0, 8)}  ${from} (${kind})  ${text.trim()}`.replaceAll(
    '\n',
    `\n${' '.repeat(10)}`,
  )
