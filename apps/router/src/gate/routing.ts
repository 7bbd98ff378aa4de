// Takes a Conversation's new Triggers through the gate, in order, and records a Decision for each.
import {
  gate,
  isMessage,
  parseMemoryCommand,
  REASONS,
  routeByRules,
  type Routing,
} from '@remit/core'
import {
  arrivalsToRoute,
  lockConversation,
  predatesRestore,
  recordDecisions,
  threadStateOf,
  type CurrentPolicy,
  type GateDecision,
  type Tx,
} from '@remit/store'
import { deliverEvidence } from '../tickets/deliver.ts'
import { applyFact } from '../tickets/facts.ts'
import { fireRule, openTrial } from '../tickets/open.ts'
import { reply, type TriggerWithReading } from '../tickets/replies.ts'
import { refuseMessage, type GateInput, type GateResult } from './checks.ts'
import { routeCommand, routeRequest } from './commands.ts'
import { actOnDecision } from './decisions.ts'
import { routeGoAhead } from './go-ahead.ts'
import { routeFollowUp, routeMemoryCommand } from './memory.ts'

/** What was read from the Sources before the lock was taken, by `seq`. */
export type Readings = Map<number, Pick<GateInput, 'trigger' | 'reading' | 'subject'>>

/** One Conversation's turn at the gate. */
export interface Pass {
  conversation: string
  current: CurrentPolicy
  readings?: Readings
  /** More arrivals wait than one pass takes. */
  hasMore?: boolean
}

export const isStop = (routing: Routing) =>
  routing.route === 'command' && routing.command === 'stop'

/** A message that tells Remit to do something, other than to stop. */
export const isInstruction = (routing: Routing) =>
  ['command', 'request', 'deliver'].includes(routing.route) && !isStop(routing)

/** Chatter neither reads nor changes other Decisions or Tickets. */
export const isChatter = ({ route }: Routing) => route === 'ignore' || route === 'candidate'

export async function lockAndRoute(tx: Tx, pass: Pass): Promise<void> {
  await lockConversation(tx, pass.conversation)
  await routeArrivals(tx, [pass])
}

/**
 * Routes the arrivals of Conversations that are locked, each in order. One that could not be read
 * blocks those after it, except facts and stops. A run of chatter is one write.
 */
export async function routeArrivals(tx: Tx, passes: Pass[]): Promise<void> {
  const conversations = passes.map(({ conversation }) => conversation)
  const waiting = await arrivalsToRoute(tx, conversations)
  const unrecorded: GateDecision[] = []
  const record = () => recordDecisions(tx, unrecorded.splice(0))
  let hasActed = false

  async function routeAll({ conversation, current, readings, hasMore }: Pass) {
    let hasRouted = false
    let isBlocked = false
    for (const arrival of waiting.get(conversation) ?? []) {
      const { seq, error } = arrival
      const read = readings?.get(seq)
      const trigger = arrival.trigger ?? read?.trigger
      const reading = arrival.reading ?? read?.reading
      if (!reading && error === null) break
      isBlocked ||= !reading
      if (!reading || !trigger) continue

      const thread = hasActed ? await threadStateOf(tx, seq) : arrival.thread
      const usable = [...reading.repositories, ...(reading.linked ?? [])]
      // If the Policy takes a repository from a Thread, only facts still reach its Tickets.
      const subscriptions = thread.subscriptions.filter(
        ({ repository }) => trigger.body.kind === 'fact' || usable.includes(repository),
      )
      const input = { ...thread, subscriptions, trigger, reading, current, subject: read?.subject }
      const routing = gate(trigger, reading, input)
      const stopsTicket = isStop(routing) && subscriptions.length > 0
      if (isBlocked && routing.route !== 'fact' && !stopsTicket) continue

      const { route, reason } = routing
      const decision = { seq, conversation, route, reason, reading, policyVersion: current.version }
      const acts = !isChatter(routing)
      if (acts) await record()
      // One that has a stored Reading was sent through the gate again by this Remit.
      const isHeld = !arrival.reading && mayHaveBeenHandled(tx, input, routing)
      const result = isHeld ? MAYBE_HANDLED : await applyRoute(tx, input, routing)
      unrecorded.push({ ...decision, ...result })
      if (acts) await record()
      hasActed ||= acts
      hasRouted = true
    }
    if (hasMore && hasRouted) tx.due('gate', conversation)
  }

  for (const pass of passes) await routeAll(pass)
  await record()
}

const MAYBE_HANDLED: GateResult = { outcome: 'maybe-handled', reason: REASONS.maybeHandled }

const mayHaveBeenHandled = (tx: Tx, { trigger }: GateInput, routing: Routing) =>
  isMessage(trigger) && !isChatter(routing) && predatesRestore(tx, trigger)

async function applyRoute(tx: Tx, input: GateInput, routing: Routing): Promise<GateResult> {
  const { trigger, current } = input
  const refused = isMessage(trigger) && isInstruction(routing) && (await refuseMessage(tx, input))
  if (refused) return refused

  switch (routing.route) {
    case 'ignore':
    case 'candidate':
      await explainToStranger(tx, input)
      return routeByRules(current.policy, input, routing, input)
    case 'request':
      return (await routeGoAhead(tx, input)) ?? routeRequest(tx, input)
    case 'deliver':
      if ('evidenceFor' in routing) {
        return deliverEvidence(tx, input, routing.evidenceFor, current.policy.limits.botRounds)
      }
      return routeFollowUp(tx, input, routing.ticketIds)
    case 'command':
      if (routing.command === 'decide') return actOnDecision(tx, input, routing.action)
      if (routing.command === 'memory') return routeMemoryCommand(tx, input, routing.action)
      if (routing.command === 'trial') return openTrial(tx, current, trigger, routing.action)
      return routeCommand(tx, input, routing.command, routing.ticketId)
    case 'fact': {
      const fired = await fireRule(tx, current, input)
      const applied = await applyFact(tx, input, input.subscriptions)
      return fired ?? applied
    }
  }
}

/** Says once why nothing happens: in a Conversation that is not served, or after a stranger's click. */
async function explainToStranger(tx: Tx, input: TriggerWithReading): Promise<void> {
  const { body, place, sender } = input.trigger
  const { missingPolicy, standing, addressee, ownWords } = input.reading
  if (standing !== 'stranger' || predatesRestore(tx, input.trigger)) return
  // In a chat, the buttons of notes and drafts say a command in the clicker's name.
  const isClick =
    body.kind === 'action' ||
    (place.private && addressee === 'remit' && parseMemoryCommand(ownWords))
  if (missingPolicy && addressee === 'remit') {
    await reply(tx, input, { type: 'unserved', missingPolicy }, `unserved:${place.conversation}`)
  } else if (isClick) {
    const key = `not-allowed:${place.thread}:${sender.id}`
    await reply(tx, input, { type: 'remark', remark: 'not-allowed' }, key)
  }
}
