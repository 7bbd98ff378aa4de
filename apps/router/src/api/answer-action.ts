import { setTimeout } from 'node:timers/promises'
import type { DecisionAction, TrialAction, Trigger } from '@remit/core'
import { findDecided, getTrigger, storeTriggers, type Store } from '@remit/core/store'
import type { FastifyReply } from 'fastify'
import { viewDecision } from './decision-views.ts'

const GATE_POLL_MS = 50
const GATE_DEADLINE_MS = 15_000

/** Makes the Trigger for what the API's caller does, in the Conversation that it is about. */
export type MakeAction = (body: DecisionAction | TrialAction, conversation: string) => Trigger

/** Sends an action through the gate, and answers with its Decision. */
export async function answerAction(store: Store, action: Trigger, reply: FastifyReply) {
  await storeTriggers(store, [action])
  const { seq } = await getTrigger(store, action.id)
  for (let waitedMs = 0; waitedMs < GATE_DEADLINE_MS; waitedMs += GATE_POLL_MS) {
    await setTimeout(GATE_POLL_MS)
    const done = await findDecided(store, seq)
    if (!done) continue
    const { outcome, reason: message } = done.decision
    return outcome === 'ignored' ? reply.code(409).send({ message }) : viewDecision(done)
  }
  const message = `It is stored as ${action.id}, and waits behind earlier Triggers.`
  return reply.code(504).send({ message })
}
