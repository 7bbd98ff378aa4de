import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { ApiError, type AskView, type StepView, type TicketDetail } from '@remit/api'
import { describeEnvironment } from '@remit/core/environment'
import { isAccountFault, msUntilRetry } from '@remit/core/outage'
import { describeWait } from '@remit/core/siblings'
import pRetry from 'p-retry'
import { api } from '../api-client.ts'
import { readEnvironment } from '../settings/environment.ts'
import { runningUrl, useNetwork } from '../settings/network.ts'
import { parseSettings } from '../settings/settings.ts'
import { print } from '../terminal.ts'
import { makeHeartbeat } from './heartbeat.ts'
import { isUnverified, verdictOf, type Verdict } from './verdict.ts'

const POLL_MS = 250

/** The states of a Ticket that has done its work. */
export const FINISHED = ['idle', 'review', 'merged']

/**
 * Makes sure that `api` has a Remit to call. If none is running, it starts one in this process, which
 * fetches no events from any Source. Disposing of it stops that one.
 */
export async function ensureRemit(say: (text: string) => void) {
  const environment = readEnvironment()
  const own = new AsyncDisposableStack()

  async function start(): Promise<void> {
    if (environment.REMIT_URL || (await runningUrl(environment.REMIT_DATA_DIR))) return
    const settings = { ...parseSettings(useNetwork(environment)), host: '127.0.0.1', port: 0 }
    if (Object.values(settings.providers).every(({ apiKey, baseUrl }) => !apiKey && !baseUrl)) {
      throw new Error(
        'Remit needs a model key. Run `remit init`, or set one such as DEEPSEEK_API_KEY.',
      )
    }
    const { serve } = await import('../serve/serve.ts')
    const { missingVariables } = await import('@remit/models')
    await mkdir(settings.dataDir, { recursive: true, mode: 0o700 })
    const logFile = join(settings.dataDir, 'ask.log')
    await using started = new AsyncDisposableStack()
    const { policy } = started.use(await serve(settings, { logFile, withoutListeners: true }))
    const missing = missingVariables(settings.providers, policy)
    if (missing.length > 0) {
      throw new Error(
        `The Policy's models need ${missing.join(' and ')}. \`remit init\` asks for it, or chooses another model.`,
      )
    }
    own.use(started.move())
    say('Remit was not running, so it is started for this request.')
  }
  // Another `remit ask` may be starting or stopping its own at this moment.
  const ensure = () =>
    pRetry(start, {
      retries: 30,
      factor: 1,
      shouldRetry: ({ error }) => error.message.includes('in use by another Remit'),
    })

  await ensure()
  return {
    /** Retries a call while Remit restarts. The call must be safe to repeat. */
    retryTransient: <T>(call: () => Promise<T>) =>
      pRetry(call, {
        retries: 6,
        minTimeout: 500,
        async shouldRetry({ error }) {
          if (error instanceof ApiError && error.status > 0 && error.status < 500) return false
          await ensure()
          return true
        },
      }),
    [Symbol.asyncDispose]: () => own.disposeAsync(),
  }
}

type Remit = Awaited<ReturnType<typeof ensureRemit>>

/** A request on which nothing more will happen without a person. */
export interface Idle {
  ask: AskView
  /** What its Ticket waits for or was ended by, the fault of a provider's account, or else the Decision's outcome. */
  state: string
  /** The commands that apply to its Ticket. */
  commands?: string[]
  /** How `verify` ended for its last publication, if it has one. */
  verdict?: Verdict
  /** What Remit has said since it was last idle. */
  said: AskView['notices']
}

/** Shows a request's progress. Notices that `from` already has are not shown again. */
export function makeFollower(remit: Remit, from: AskView, progress: (text: string) => void) {
  const params = { id: from.id }
  let lastNotice = from.notices.at(-1)?.id ?? 0
  const shown = new Map<number, { step: number; state: string }>()
  let hasShownCommands = false
  const heartbeat = makeHeartbeat(progress)
  /** The text of each result that was printed. Its proof may be added later. */
  const results = new Map<number, string>()

  async function showTicket(id: number) {
    const ticket = await api('GET /tickets/:id', { params: { id } })
    const last = shown.get(id) ?? { step: 0, state: '' }
    shown.set(id, last)
    if (
      ticket.state !== last.state &&
      !ticket.outage &&
      ['queued', 'running'].includes(ticket.state)
    ) {
      progress(
        `Ticket ${id} is ${ticket.state}, under the Profile ${ticket.mandates.at(-1)?.profile}.`,
      )
    }
    if (ticket.sibling && ticket.state !== last.state) {
      progress(`Ticket ${id} waits for ${describeWait(ticket.sibling)}.`)
    }
    last.state = ticket.state
    const environment = ticket.mandates.at(-1)?.scope.write ? ticket.environment : null
    if (environment && !hasShownCommands) {
      for (const line of describeEnvironment(environment)) progress(`  ${line}`)
      if (environment.prepare && ticket.state === 'running') {
        progress(
          '  Installing the dependencies. A command that needs them waits until that is done.',
        )
      }
      hasShownCommands = true
    }
    const query = { after: last.step, limit: 5000 }
    for (const step of await api('GET /tickets/:id/steps', { params: { id }, query })) {
      const line = describeStep(step)
      if (line) progress(`  ${line}`)
      last.step = step.id
      if (step.kind === 'tool-result') heartbeat.begin('waiting for the model')
      if (step.kind !== 'tool-call') continue
      const isTested = step.tool === 'submit' && Boolean(environment?.verify.length)
      if (isTested) progress('  Checking the change, and running the tests on a clean checkout.')
      heartbeat.begin(isTested ? 'checking and testing the change' : `waiting for ${step.tool}`)
    }
    if (ticket.state === 'running' && !ticket.outage) heartbeat.tick()
    return ticket
  }

  async function poll(said: Idle['said']): Promise<Idle | null> {
    const before = await api('GET /asks/:id', { params })
    const ids = before.ticketIds.length > 0 ? before.ticketIds : [before.ticketId]
    const tickets = []
    for (const id of ids) if (id !== null) tickets.push(await showTicket(id))
    // Read after the Tickets, so that an idle Ticket's last notice is included.
    const ask = await api('GET /asks/:id', { params })
    for (const notice of ask.notices.filter(({ id }) => id > lastNotice)) {
      print(`\n${notice.text}\n`)
      said.push(notice)
      lastNotice = notice.id
      if (notice.type === 'result') results.set(notice.id, notice.text)
    }
    for (const { id, text } of ask.notices) {
      const printed = results.get(id)
      if (printed === undefined || printed === text) continue
      for (const line of text.split('\n')) if (!printed.includes(line)) print(`${line}\n`)
      results.set(id, text)
    }
    // Only a person can fix the account, and a new key needs a restart of this command's own Remit.
    const { outage } = ask
    if (outage && isAccountFault(outage) && msUntilRetry(outage) > 0) {
      return { ask, said, state: outage.cause }
    }
    if (before.deciding || ask.deciding) return null
    const stateOf = ({ waitingFor, endedBy }: TicketDetail) => waitingFor ?? endedBy ?? ''
    if (tickets.some((it) => !stateOf(it) || it.runs.some(({ endedAt }) => !endedAt))) return null
    if (tickets.some((it) => it.publications.at(-1)?.isProofDue)) return null
    // Of several Tickets, the one that went worst speaks for the request.
    const ticket =
      tickets.find((it) => !FINISHED.includes(stateOf(it))) ??
      tickets.find((it) => isUnverified(verdictOf(it))) ??
      tickets[0]
    if (!ticket) return { ask, said, state: ask.outcome ?? 'ignored' }
    return {
      ask,
      said,
      state: stateOf(ticket),
      commands: ticket.commands,
      verdict: verdictOf(ticket),
    }
  }

  /** Resolves with null if the signal aborts first. */
  return async function untilIdle(signal: AbortSignal): Promise<Idle | null> {
    const said: Idle['said'] = []
    heartbeat.begin('working')
    while (!signal.aborted) {
      const idle = await remit.retryTransient(() => poll(said))
      if (idle) return idle
      await setTimeout(POLL_MS)
    }
    return null
  }
}

const MAX_CHARS = 110

/** What these tools say is shown in full, as notices. */
const MESSAGE_TOOLS = ['reply', 'ask']

function oneLine(text: string): string {
  const line = text.trim().replaceAll(/\s+/g, ' ')
  return line.length > MAX_CHARS ? `${line.slice(0, MAX_CHARS).toWellFormed()}…` : line
}

/** One line of progress, or null for a step that is not worth one. */
function describeStep({ kind, tool, text, isError, subject, ending }: StepView): string | null {
  if (kind === 'tool-call') {
    return MESSAGE_TOOLS.includes(tool ?? '') ? null : oneLine(`${tool} ${subject}`)
  }
  if ((kind === 'job-end' || tool === 'bash') && ending?.kind === 'exited' && ending.code !== 0) {
    return `bash exited with ${ending.code}`
  }
  if (kind === 'tool-result') return isError ? oneLine(`${tool} failed: ${text}`) : null
  return kind === 'change' ? oneLine(`changed ${text}`) : null
}
