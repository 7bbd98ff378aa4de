import { setTimeout } from 'node:timers/promises'
import type { AskView } from '@remit/api'
import { api } from '../api-client.ts'
import { print } from '../terminal/print.ts'
import { describeStep } from './describe-step.ts'
import type { Remit } from './reach-remit.ts'

const POLL_MS = 250

export interface Rest {
  ask: AskView
  /** What its Ticket waits for or was ended by, or else the Decision's outcome. */
  state: string
  /** False if its last publication failed `verify`. */
  isVerified: boolean
  /** What Remit has said since the last rest. */
  said: AskView['notices']
}

/** Shows a request's progress. What has been said in `from` already is not shown again. */
export function makeFollower(remit: Remit, from: AskView, progress: (text: string) => void) {
  const params = { id: from.id }
  let lastNotice = from.notices.at(-1)?.id ?? 0
  let lastStep = 0
  let lastState = ''

  async function showTicket(id: number) {
    const ticket = await api('GET /tickets/:id', { params: { id } })
    if (ticket.state !== lastState && ['queued', 'running'].includes(ticket.state)) {
      progress(
        `Ticket ${id} is ${ticket.state}, under the Profile ${ticket.mandates.at(-1)?.profile}.`,
      )
    }
    lastState = ticket.state
    const query = { after: lastStep, limit: 5000 }
    for (const step of await api('GET /tickets/:id/steps', { params: { id }, query })) {
      const line = describeStep(step)
      if (line) progress(`  ${line}`)
      lastStep = step.id
    }
    return ticket
  }

  async function look(said: Rest['said']): Promise<Rest | null> {
    const before = await api('GET /asks/:id', { params })
    const ticket = before.ticketId === null ? null : await showTicket(before.ticketId)
    // Read after the Ticket, so that one at rest has had its last word.
    const ask = await api('GET /asks/:id', { params })
    for (const notice of ask.notices.filter(({ id }) => id > lastNotice)) {
      print(`\n${notice.text}\n`)
      said.push(notice)
      lastNotice = notice.id
    }
    if (before.deciding || ask.deciding) return null
    if (!ticket) return { ask, said, state: ask.outcome ?? 'ignored', isVerified: true }
    const state = ticket.waitingFor ?? ticket.endedBy
    if (!state || ticket.runs.some(({ endedAt }) => !endedAt)) return null
    const isVerified = ticket.publications.at(-1)?.verification.result !== 'failed'
    return { ask, said, state, isVerified }
  }

  /** Resolves when nothing more will happen without a person, or with null if the signal aborts. */
  return async function untilRest(signal: AbortSignal): Promise<Rest | null> {
    const said: Rest['said'] = []
    while (!signal.aborted) {
      const rest = await remit.patiently(() => look(said))
      if (rest) return rest
      await setTimeout(POLL_MS)
    }
    return null
  }
}
