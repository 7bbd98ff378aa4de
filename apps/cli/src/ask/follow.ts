import { setTimeout } from 'node:timers/promises'
import type { AskView } from '@remit/api'
import { describeEnvironment } from '@remit/core/environment'
import { api } from '../api-client.ts'
import { print } from '../terminal/print.ts'
import { describeStep } from './describe-step.ts'
import type { Remit } from './reach-remit.ts'

const POLL_MS = 250

export interface Rest {
  ask: AskView
  /** What its Ticket waits for or was ended by, or else the Decision's outcome. */
  state: string
  /** The commands that apply to its Ticket. */
  commands?: string[]
  /** How `verify` ended for its last publication, if it has one. */
  verification?: string
  /** What Remit has said since the last rest. */
  said: AskView['notices']
}

/** Shows a request's progress. What has been said in `from` already is not shown again. */
export function makeFollower(remit: Remit, from: AskView, progress: (text: string) => void) {
  const params = { id: from.id }
  let lastNotice = from.notices.at(-1)?.id ?? 0
  let lastStep = 0
  let lastState = ''
  let hasShownCommands = false

  async function showTicket(id: number) {
    const ticket = await api('GET /tickets/:id', { params: { id } })
    if (ticket.state !== lastState && ['queued', 'running'].includes(ticket.state)) {
      progress(
        `Ticket ${id} is ${ticket.state}, under the Profile ${ticket.mandates.at(-1)?.profile}.`,
      )
    }
    lastState = ticket.state
    if (ticket.environment && ticket.mandates.at(-1)?.scope.write && !hasShownCommands) {
      for (const line of describeEnvironment(ticket.environment)) progress(`  ${line}`)
      hasShownCommands = true
    }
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
    if (!ticket) return { ask, said, state: ask.outcome ?? 'ignored' }
    const state = ticket.waitingFor ?? ticket.endedBy
    if (!state || ticket.runs.some(({ endedAt }) => !endedAt)) return null
    return {
      ask,
      said,
      state,
      commands: ticket.commands,
      verification: ticket.publications.at(-1)?.verification.result,
    }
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
