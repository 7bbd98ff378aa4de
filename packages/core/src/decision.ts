import type { Context, Reading } from './sources/source.ts'
import type { Trigger } from './trigger.ts'

/** What became of a Trigger. */
export const OUTCOMES = [
  /** Waiting for the judge. */
  'judging',
  /** A candidate, waiting for its Conversation to go quiet. */
  'batched',
  /** A command, waiting for an earlier request in its Thread to be judged. */
  'held',
  'ignored',
  /** A mention by someone who may not ask for work. */
  'unauthorised',
  /** It is past a limit: on replies in its Thread, on its length, or on its author's Tickets. */
  'capped',
  'opened',
  /** A Rule proposes a Ticket for it, which a person can start. */
  'proposed',
  /** It relates to work that a Rule found in another Trigger. */
  'evidence',
  'delivered',
  /** A command or a fact that changed its Ticket. */
  'applied',
  /** Remit replied, and nothing else happened. */
  'answered',
  'asked',
  'declined',
  /** The judge gave no usable output for a request. */
  'failed',
  /** The judge gave no usable output for a candidate. Nobody is notified. */
  'unjudged',
  /** It is from before a restore, and the original Remit may have acted on it. */
  'maybe-handled',
] as const

export type DecisionOutcome = (typeof OUTCOMES)[number]

/** The Ticket that a Rule would open, or did. Its paths and Profile are the Rule's when it starts. */
export interface Proposal {
  repository: string
  title: string
  /** The message that the Rule matched, or the Rule's task. */
  request: string
  /** The ids of related Triggers. */
  evidence: string[]
  /** What the agent is given to read. */
  context: Context
}

/** A person's opinion of a Decision. */
export type Mark = 'right' | 'wrong'

interface Decided {
  trigger: Pick<Trigger, 'body'>
  decision: {
    route: string
    outcome: DecisionOutcome
    proposal: Proposal | null
    evalId: number | null
    reading: Reading
  }
}

/** A finished judgement can be right or wrong, and so can the gate's ignoring a served Place's message. */
export function isMarkable({ trigger, decision }: Decided): boolean {
  const { route, outcome, proposal, evalId, reading } = decision
  if (outcome === 'batched' || outcome === 'judging') return false
  if (proposal !== null || evalId !== null || route === 'candidate') return true
  const isOthersMessage = trigger.body.kind === 'message' && reading.standing !== 'self'
  return (
    route === 'ignore' &&
    outcome === 'ignored' &&
    isOthersMessage &&
    reading.repositories.length > 0
  )
}
