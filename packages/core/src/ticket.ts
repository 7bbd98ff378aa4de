import { randomBytes } from 'node:crypto'
import type { BudgetLimit } from './budget.ts'
import type { Verification } from './environment.ts'
import { isApprovable, passableFinding, type Violation } from './mandate.ts'
import { DEFAULT_BRANCH_PREFIX } from './policy/repository.ts'
import type { AbandonedWait, Outage } from './outage.ts'
import type { TicketCommand } from './trigger.ts'

type WaitingFor =
  | 'review'
  | 'answer'
  | 'plan'
  | 'sibling'
  | 'budget'
  | 'scope'
  | 'unpublished'
  | 'failed'
  | 'idle'
  | 'stopped'

/** Why a Ticket waits for `budget` although it has money, tokens and time left. */
type HoldCause = 'no-progress' | 'daily-cap' | 'turn-limit'

/** The Ticket whose pull request another waits for. */
export interface SiblingWait {
  ticketId: number
  until: 'opened' | 'merged'
  /** Why that will not happen without a person. */
  problem?: 'failed' | 'stopped' | 'ended' | 'no-change'
}

export type EndedBy = 'merged' | 'closed' | 'dismissed' | 'expired'

export type TicketState =
  /** With `outage`, it has no worker until `retryAt`. It keeps that until its model answers. */
  | { state: 'queued' | 'running'; outage?: Outage }
  /** `stoppedAt` is when the `stop` was written. With polling, it takes effect later. */
  | {
      state: 'waiting'
      waitingFor: WaitingFor
      cause?: HoldCause
      stoppedAt?: string
      /** A restore stopped it, because the original Remit may have finished its work. */
      byRestore?: true
      sibling?: SiblingWait
    }
  | { state: 'ended'; endedBy: EndedBy }

/** Why a Run ended. */
export type StopReason =
  | { kind: 'submitted' }
  | { kind: 'asked' }
  /** The agent finished. `near` is the limit that made it wrap up, if it did so with no change. */
  | { kind: 'finished'; near?: StopReason }
  /** The agent finished, and left a change that it did not submit. */
  | { kind: 'unpublished' }
  /** A follow-up needs more than the Mandate grants, and has gone back to the judge. */
  | { kind: 'handed-back' }
  /** `neededMicros` is what the call that a daily cap refused would have reserved. */
  | { kind: 'budget'; limit: BudgetLimit; neededMicros?: number }
  /** The agent kept checking its change without editing it or getting a new result. */
  | { kind: 'no-progress' }
  | { kind: 'refused'; violations: Violation[] }
  | { kind: 'stopped'; by: string }
  | { kind: 'ticket-ended' }
  /** All work is paused. The Ticket continues after `resume`. */
  | { kind: 'paused' }
  /** The Ticket has a new Mandate, under which another Run continues. */
  | { kind: 'superseded' }
  | { kind: 'unauthorised'; actor: string }
  /** The provider failed, and another Run continues at `retryAt`. */
  | ({ kind: 'outage' } & Outage)
  /** The provider refused the call itself, or was `waited` for in vain. */
  | { kind: 'provider-error'; detail: string; waited?: AbandonedWait }
  /** Too many answers in a row reached their token limit. */
  | { kind: 'cut-off' }
  /** With `retry`, another Run continues. A `free` retry does not count towards `MAX_CRASHES`. */
  | { kind: 'crashed'; detail: string; retry?: 'counted' | 'free' }
  /** The worker shut down or stopped responding. Another worker continues. */
  | { kind: 'shutdown' | 'lease-expired' }

export type TicketEvent =
  | { type: 'leased' }
  | { type: 'model-answered' }
  | {
      type: 'run-ended'
      reason: StopReason
      unread: boolean
      hasPullRequest: boolean
      hasPlan: boolean
    }
  | { type: 'input' }
  | { type: 'stop'; at?: string }
  /** With `sibling`, it goes back to waiting for that. */
  | { type: 'continue'; sibling?: SiblingWait }
  | { type: 'end'; endedBy: EndedBy }

/** Marks a Ticket that runs only to be measured. It publishes nothing, and ends instead of waiting. */
export interface Trial {
  /** Where it starts. Null until its first Run has found the head of the default branch. */
  commit: string | null
  /** The result of verifying the change that it would have published. */
  verification: Verification['result'] | null
}

/** Something that blocks a pull request's merge, and that a person must fix. */
export interface Obstacle {
  kind: 'ci' | 'conflict'
  /** `tried`: the agent tried and changed nothing. `rounds`: it has used all its repair rounds. */
  why: 'tried' | 'rounds'
  /** The failing checks, or the conflicting paths. */
  names: string[]
}

const QUEUED: TicketState = { state: 'queued' }

const CAUSES: Partial<Record<BudgetLimit, HoldCause>> = {
  steps: 'turn-limit',
  'tool-calls': 'turn-limit',
  'person-daily': 'daily-cap',
  'deployment-daily': 'daily-cap',
}

export const waiting = (waitingFor: WaitingFor): TicketState => ({ state: 'waiting', waitingFor })

export const firstState = (sibling?: SiblingWait): TicketState =>
  sibling ? { state: 'waiting', waitingFor: 'sibling', sibling } : QUEUED

export const awaitedSibling = (status: TicketState) =>
  status.state === 'waiting' ? status.sibling : undefined

/** Whether only `continue` can wake a Ticket in this state. */
export const isHeld = (
  current: TicketState,
): current is { state: 'waiting'; waitingFor: 'budget' | 'stopped'; cause?: HoldCause } =>
  current.state === 'waiting' && ['budget', 'stopped'].includes(current.waitingFor)

export function nextState(current: TicketState, event: TicketEvent): TicketState {
  if (current.state === 'ended') return current
  switch (event.type) {
    case 'end':
      return { state: 'ended', endedBy: event.endedBy }
    case 'stop':
      return { state: 'waiting', waitingFor: 'stopped', stoppedAt: event.at }
    case 'leased':
      return current.state === 'queued' ? { ...current, state: 'running' } : current
    case 'model-answered':
      return current.state === 'running' && current.outage ? { state: 'running' } : current
    case 'input':
      return current.state === 'waiting' && !isHeld(current) && !current.sibling ? QUEUED : current
    case 'continue':
      return current.state === 'waiting' ? firstState(event.sibling) : current
    case 'run-ended':
      // A `stop` or `continue` that arrived while the Run was ending takes priority.
      return current.state === 'running' ? afterRun(event, current.outage) : current
  }
}

function afterRun(
  event: Extract<TicketEvent, { type: 'run-ended' }>,
  outage?: Outage,
): TicketState {
  const again: TicketState = outage ? { state: 'queued', outage } : QUEUED
  const unlessUnread = (waitingFor: WaitingFor) => (event.unread ? QUEUED : waiting(waitingFor))
  switch (event.reason.kind) {
    case 'superseded':
    case 'paused':
    case 'shutdown':
    case 'lease-expired':
      return again
    case 'outage': {
      const { kind: _, ...next } = event.reason
      return { state: 'queued', outage: next }
    }
    case 'budget':
      return { state: 'waiting', waitingFor: 'budget', cause: CAUSES[event.reason.limit] }
    case 'no-progress':
      return { state: 'waiting', waitingFor: 'budget', cause: 'no-progress' }
    case 'stopped':
    case 'ticket-ended':
      return waiting('stopped')
    // A Run that fails early leaves its input unread. Queueing it again for that would loop forever.
    case 'unauthorised':
    case 'provider-error':
    case 'cut-off':
      return waiting('failed')
    case 'crashed':
      return event.reason.retry ? again : waiting('failed')
    case 'refused':
      return unlessUnread('scope')
    case 'unpublished':
      return unlessUnread('unpublished')
    case 'asked':
      return unlessUnread('answer')
    case 'submitted':
    case 'finished':
    case 'handed-back':
      if (event.hasPlan) return unlessUnread('plan')
      return unlessUnread(event.hasPullRequest ? 'review' : 'idle')
  }
}

/** Whether a Run that ends this way posts a `halted` notice. The others have their own notices. */
export const needsPerson = ({ kind }: StopReason) =>
  [
    'budget',
    'no-progress',
    'unpublished',
    'unauthorised',
    'provider-error',
    'cut-off',
    'crashed',
  ].includes(kind)

/** Whether `continue` adds budget after a Run that ended this way. */
export const needsMoreBudget = (reason: StopReason | null | undefined) =>
  reason?.kind === 'budget' && CAUSES[reason.limit] !== 'daily-cap'

/** The most specific name of a state. */
export function stateName(status: TicketState) {
  if (status.state === 'waiting') return status.waitingFor
  return status.state === 'ended' ? status.endedBy : status.state
}

/** Nobody owes anything to a Ticket that is idle or stopped, or that waits for a sibling. */
export const WAITS_FOR_PERSON: readonly string[] = [
  'review',
  'answer',
  'plan',
  'budget',
  'scope',
  'unpublished',
  'failed',
] satisfies WaitingFor[]

export const outageOf = (status: TicketState) => ('outage' in status ? status.outage : undefined)

/** The state for display. For a Ticket that is held or waits for its provider, it is the cause. */
export const shownState = (status: TicketState) =>
  (status.state === 'waiting' && status.cause) || outageOf(status)?.cause || stateName(status)

export type OfferedCommand =
  | 'stop'
  | 'continue'
  | 'go-ahead'
  | 'start-anyway'
  | 'approve'
  | 'not-secret'
  | 'retry'
  | 'publish'
  | 'discard'

const COMMANDS_FOR: Partial<Record<ReturnType<typeof stateName>, OfferedCommand[]>> = {
  queued: ['stop'],
  running: ['stop'],
  plan: ['go-ahead'],
  sibling: ['start-anyway'],
  budget: ['continue'],
  stopped: ['continue'],
  unpublished: ['publish', 'discard'],
  failed: ['retry'],
}

/** The commands that move a Ticket on from its state. Buttons offer only these. */
export function offeredCommands({
  status,
  refusal,
}: {
  status: TicketState
  refusal: Violation[] | null
}): OfferedCommand[] {
  if (stateName(status) !== 'scope') return COMMANDS_FOR[stateName(status)] ?? []
  if (passableFinding(refusal)) return ['not-secret']
  return isApprovable(refusal) ? ['approve'] : []
}

/** After this many Runs in a row have crashed or lost their worker, the Ticket is not retried. */
export const MAX_CRASHES = 3

const countsAsCrash = (reason: StopReason) =>
  reason.kind === 'lease-expired' || (reason.kind === 'crashed' && reason.retry === 'counted')

/** Why a Run's lease expired. A worker cannot renew it while the database is down. */
export const expiryReason = (wasDatabaseDown: boolean): StopReason =>
  wasDatabaseDown
    ? { kind: 'crashed', detail: 'The database was down.', retry: 'free' }
    : { kind: 'lease-expired' }

/** The stop reason to record, given those of the earlier Runs, newest first. */
export function limitCrashes(reason: StopReason, earlier: StopReason[]): StopReason {
  const latest = [reason, ...earlier].slice(0, MAX_CRASHES)
  if (latest.length < MAX_CRASHES || !latest.every(countsAsCrash)) return reason
  const last = reason.kind === 'crashed' ? reason.detail : 'Its worker vanished.'
  return { kind: 'crashed', detail: `${MAX_CRASHES} Runs in a row have crashed. ${last}` }
}

const RESUMING_COMMANDS: TicketCommand[] = ['continue', 'retry', 'publish', 'discard']

export const isApprovalCommand = (command: string) => ['approve', 'not-secret'].includes(command)

interface StateAndTime {
  status: TicketState
  changedAt: Date
}

/**
 * The state token, which is stored and sent as `occasion`. An action carries the token that its
 * sender saw, and is refused if it is stale. `queued` and `running` share a token, so `stop` works
 * on both.
 */
export const stateTokenOf = ({ status, changedAt }: StateAndTime, mandateId: number) =>
  `${mandateId}:${status.state === 'waiting' || status.state === 'ended' ? changedAt.getTime() : 'active'}`

/** What a state token says. Null if it is none. */
export function parseStateToken(token: string) {
  const [, mandate, time] = /^(\d{1,15}):(?:(\d{1,13})|active)$/.exec(token) ?? []
  if (!mandate) return null
  return { mandateId: Number(mandate), waitingSince: time ? new Date(Number(time)) : null }
}

/** Whether a time from a Source is certainly before `moment`. It may be rounded down to the second. */
export function wasBefore(writtenAt: string, moment: Date): boolean {
  const writtenMs = Date.parse(writtenAt)
  return writtenMs + (writtenMs % 1000 === 0 ? 999 : 0) < moment.getTime()
}

/** Whether a command was written before the refusal or the stop that it would act on. */
export function predatesState(
  command: TicketCommand,
  writtenAt: string,
  ticket: StateAndTime & { refusal: unknown; refusedAt: Date | null },
): boolean {
  const { status, changedAt, refusal, refusedAt } = ticket
  if (isApprovalCommand(command)) {
    return refusal !== null && wasBefore(writtenAt, refusedAt ?? changedAt)
  }
  if (status.state !== 'waiting' || !RESUMING_COMMANDS.includes(command)) return false
  return wasBefore(writtenAt, status.stoppedAt ? new Date(status.stoppedAt) : changedAt)
}

/** A readable name, with a random suffix so that it matches no existing branch. */
export function branchName(title: string, prefix = DEFAULT_BRANCH_PREFIX): string {
  const words = title.toLowerCase().match(/[a-z\d]{1,20}/g) ?? []
  return `${prefix}${[...words.slice(0, 5), randomBytes(3).toString('hex')].join('-')}`
}
