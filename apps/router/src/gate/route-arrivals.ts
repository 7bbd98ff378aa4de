import { consider, gate, isMessage, type Reading, type Routing } from '@remit/core'
import {
  decidedInThread,
  lockConversation,
  nextArrivals,
  recordDecision,
  subscriptionsOf,
  wasActedOn,
  wasRecalled,
  type CurrentPolicy,
  type Settlement,
  type Tx,
} from '@remit/core/store'
import { actOnDecision } from './act-on-decision.ts'
import { applyFact } from './apply-fact.ts'
import { breakLoop } from './break-loop.ts'
import { deliverEvidence } from './deliver-evidence.ts'
import { deliver } from './deliver.ts'
import { explainSilence } from './explain-silence.ts'
import { fireRule } from './fire-rule.ts'
import { acknowledge, type Gated } from './gated.ts'
import { runCommand } from './run-command.ts'

/**
 * Routes a Conversation's arrivals in order, and counts them. One that its Source has failed to read
 * holds up those after it, but for a fact or a stop.
 */
export async function routeArrivals(
  tx: Tx,
  current: CurrentPolicy,
  conversation: string,
  readings: ReadonlyMap<number, Reading> = new Map(),
): Promise<number> {
  await lockConversation(tx, conversation)
  let routed = 0
  let isHeldUp = false
  for (const { trigger, reading: earlier, error } of (await nextArrivals(tx, conversation))
    .arrivals) {
    const reading = earlier ?? readings.get(trigger.seq)
    if (!reading && error === null) break
    isHeldUp ||= !reading
    if (!reading) continue
    const { thread } = trigger.place

    const [subscribed, actedOn, recalled, asked] = await Promise.all([
      subscriptionsOf(tx, thread),
      isMessage(trigger) && wasActedOn(tx, trigger.body.messageId),
      isMessage(trigger) && wasRecalled(tx, trigger.body.messageId),
      decidedInThread(tx, thread, ['asked']),
    ])
    // A Thread keeps its Subscriptions when the Policy takes a repository from it, but not their use.
    const subscriptions = subscribed.filter(
      ({ repository }) => trigger.body.kind === 'fact' || reading.repositories.includes(repository),
    )
    const askedBack = asked.some((each) => each.trigger.sender.id === trigger.sender.id)
    const routing = gate(trigger, reading, { subscriptions, actedOn, recalled, askedBack })
    const stops =
      routing.route === 'command' && routing.command === 'stop' && subscriptions.length > 0
    if (isHeldUp && routing.route !== 'fact' && !stops) continue

    const settlement = await act(tx, { trigger, reading, subscriptions, actedOn, current }, routing)
    const { route, reason } = routing
    await recordDecision(tx, trigger, {
      route,
      reason,
      reading,
      policyVersion: current.version,
      ...settlement,
    })
    routed += 1
  }
  return routed
}

async function act(
  tx: Tx,
  gated: Gated,
  routing: Routing,
): Promise<Omit<Settlement, 'reason'> & { reason?: string }> {
  const { trigger, reading } = gated
  const isTalk =
    isMessage(trigger) &&
    (routing.route === 'command'
      ? routing.command !== 'stop'
      : ['request', 'deliver'].includes(routing.route))
  const capped = isTalk && (await breakLoop(tx, gated))
  if (capped) return capped

  switch (routing.route) {
    case 'ignore':
    case 'candidate':
      await explainSilence(tx, gated)
      return consider(gated.current.policy, gated, routing, gated)
    case 'request':
      await acknowledge(tx, gated)
      tx.due('eval', trigger.place.conversation)
      return { outcome: 'judging' }
    case 'deliver':
      if ('evidenceFor' in routing) return deliverEvidence(tx, gated, routing.evidenceFor)
      for (const ticketId of routing.ticketIds) await deliver(tx, gated, ticketId)
      return { outcome: 'delivered', ticketId: routing.ticketIds[0] }
    case 'command':
      if (routing.command === 'decide') return actOnDecision(tx, gated, routing.action)
      return runCommand(tx, gated, routing.command)
    case 'fact': {
      const fired = await fireRule(tx, gated)
      const applied = await applyFact(tx, gated)
      return fired ?? applied
    }
  }
}
