// Tickets: the list, one Ticket's history, and commands and messages to it.
import { isDeepStrictEqual } from 'node:util'
import type { TicketDetail, ticketRoutes, TicketSummary } from '@remit/api'
import {
  evidenceLines,
  nameOf,
  offeredCommands,
  isUpload,
  renderNotice,
  splitTime,
  stateTokenOf,
  type Place,
} from '@remit/core'
import { askAddress, localAction, MENTION, ticketThread } from '@remit/local'
import {
  chargesOf,
  currentPolicy,
  getTicket,
  inboxAfter,
  lastRead,
  listMandates,
  listNotices,
  listPublications,
  listTickets,
  only,
  runsOf,
  stepsAfterLastChange,
  type RunRecord,
  type Store,
  type Ticket,
} from '@remit/store'
import { hasRole } from './access.ts'
import { isFromPanel, sendThroughGate, type Call, type Handlers } from './calls.ts'
import { viewBody, viewDecision } from './decisions.ts'
import { checkPeriod } from './period.ts'
import { sendCommand, sendMessage } from './ticket-calls.ts'

export const ticketHandlers: Handlers<typeof ticketRoutes> = {
  async 'GET /tickets'({ store, caller }, { query }) {
    checkPeriod(query)
    const { policy } = await currentPolicy(store)
    const rows = await listTickets(store, caller, policy, query)
    return rows.map(({ ticket, requester }) => viewSummary(ticket, nameOf(policy, requester)))
  },

  'GET /tickets/:id': (call, { params }) => viewTicket(call, params.id),

  'POST /tickets/:id/messages': (call, { params, body }) =>
    sendMessage(call, params.id, body.text, body),
  'POST /tickets/:id/:command': (call, { params, body }) =>
    sendCommand(call, params.id, params.command, body ?? {}),

  async 'POST /trials'({ store, caller, language }, { body }) {
    const action = { kind: 'action', command: 'trial', ...body } as const
    const trigger = localAction(caller.sender, action, 'trials')
    return viewDecision(await sendThroughGate(store, trigger), language)
  },
}

const viewSummary = (ticket: Ticket, requester: string): TicketSummary => ({
  ...ticket,
  ...ticket.status,
  requester,
  spent: { estimatedMicros: 0, ...ticket.spent },
  url: ticket.origin.url,
  createdAt: ticket.createdAt.toISOString(),
  changedAt: ticket.changedAt.toISOString(),
})

async function viewTicket(
  { store, sources, caller, language, request }: Call,
  id: number,
): Promise<TicketDetail> {
  const [{ policy }, ticket, mandates, runs, inbox, notices, publications] = await Promise.all([
    currentPolicy(store),
    getTicket(store, id),
    listMandates(store, id),
    runsOf(store, id),
    inboxAfter(store, id, 0),
    viewNotices({ store, sources, request }, id),
    listPublications(store, id),
  ])
  const live = runs.find(({ endedAt }) => endedAt === null)
  const readThrough = Math.max(ticket.inboxRead, live ? await lastRead(store, live) : 0)
  const mayCommand = hasRole(caller, 'member') && ticket.state !== 'ended'
  return {
    ...viewSummary(ticket, nameOf(policy, only(mandates.slice(0, 1)).mandate.actor)),
    occasion: stateTokenOf(ticket, only(mandates.slice(-1)).mandate.id),
    environment: ticket.environment,
    ...(await viewEffort(store, ticket, runs)),
    commands: mayCommand ? [...offeredCommands(ticket), 'end'] : [],
    mandates: mandates.map(({ mandate, trigger: { place, sender, body } }) => ({
      ...mandate,
      scope: {
        ...mandate.scope,
        tools: mandate.scope.tools ?? [],
        notSecret: (mandate.scope.approvals ?? []).filter((each) => each.kind === 'finding'),
      },
      actor: mandate.actor.sender.name,
      grantedBy: { source: place.source, sender: sender.name, url: place.url, ...viewBody(body) },
      createdAt: mandate.createdAt.toISOString(),
    })),
    runs: runs.toReversed().map((run) => ({
      ...run,
      startedAt: run.startedAt.toISOString(),
      endedAt: run.endedAt?.toISOString() ?? null,
    })),
    inbox: inbox.map(({ position, input, place, createdAt }) => ({
      position,
      at: createdAt.toISOString(),
      kind: input.kind,
      author: input.author,
      text: 'text' in input ? input.text : null,
      url: place.url,
      read: position <= readThrough,
    })),
    notices,
    publications: publications.map((it) => {
      // A commit that has not reached its pull request is not being proved.
      const isIdle = it.verification.proof?.state === 'pending' && !it.isProofDue
      const verification = isIdle ? { ...it.verification, proof: undefined } : it.verification
      return { ...it, verification, evidence: evidenceLines(verification, language) }
    }),
  }
}

/** Leaves out reactions and the status message, which add nothing to the Ticket's own fields. */
async function viewNotices(
  { store, sources, request }: Pick<Call, 'store' | 'sources' | 'request'>,
  id: number,
): Promise<TicketDetail['notices']> {
  const [entries, { repository }] = await Promise.all([
    listNotices(store, ticketThread(id), id),
    getTicket(store, id),
  ])
  const isLocal = isUpload(repository)
  function localMention({ address }: Place): string {
    if (isFromPanel(request)) return MENTION
    const ask = askAddress.safeParse(address).data?.ask
    return ask ? `remit ask --resume ${ask}` : `remit answer ${id}`
  }
  return entries.flatMap(({ id, place, notice, language, state, dueAt }, index) => {
    if (notice.type === 'acknowledged' || notice.type === 'status') return []
    // A notice that went to several Threads at once is shown once.
    const before = entries[index - 1]
    const isCopy = isDeepStrictEqual([before?.notice, before?.dueAt], [notice, dueAt])
    if (isCopy && state !== 'failed') return []
    const mention =
      sources.find(({ name }) => name === place.source)?.callName ?? localMention(place)
    const text = renderNotice(notice, { language, mention, isLocal, sanitize: (words) => words })
    return { id, at: dueAt.toISOString(), type: notice.type, text, state }
  })
}

/** Where a Ticket's time and tokens went. The times come from the store, never from the agent. */
async function viewEffort(store: Store, ticket: Ticket, runs: RunRecord[]) {
  const [charges, afterLastChange] = await Promise.all([
    chargesOf(store, ticket.id),
    stepsAfterLastChange(store, ticket.id),
  ])
  const changedAt = ticket.changedAt.getTime()
  const now = ticket.state === 'ended' ? changedAt : Date.now()
  const timed = runs.map((run) => ({
    queuedAt: run.queuedAt.getTime(),
    startedAt: run.startedAt.getTime(),
    endedAt: run.endedAt?.getTime() ?? Date.now(),
    calls: charges
      .filter(({ runId }) => runId === run.id)
      .map(({ createdAt, settledAt }) => ({
        startedAt: createdAt.getTime(),
        endedAt: settledAt?.getTime() ?? null,
      })),
  }))
  const sum = (kind: 'inputTokens' | 'cachedInputTokens' | 'outputTokens') =>
    charges.reduce((total, { usage }) => total + (usage?.[kind] ?? 0), 0)
  return {
    time: splitTime(
      [ticket.createdAt.getTime(), now],
      timed,
      ticket.state === 'queued' ? changedAt : null,
    ),
    // As the provider reported it. `spent` also has the calls that were estimated.
    usage: {
      inputTokens: sum('inputTokens'),
      cachedInputTokens: sum('cachedInputTokens'),
      outputTokens: sum('outputTokens'),
    },
    steps: charges.filter(({ tokens }) => tokens > 0).length,
    stepsAfterLastChange: afterLastChange,
  }
}
