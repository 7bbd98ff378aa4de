/** What became of a Trigger. */
export const OUTCOMES = [
  /** Waiting for the judge. */
  'judging',
  /** A command, waiting for an earlier request in its Thread to be judged. */
  'held',
  'ignored',
  /** A mention by someone who may not ask for work. */
  'unauthorised',
  'opened',
  'delivered',
  /** A command or a fact that changed its Ticket. */
  'applied',
  /** Remit replied, and nothing else happened. */
  'answered',
  'asked',
  'declined',
  /** The judge gave no usable verdict. */
  'failed',
] as const

export type Outcome = (typeof OUTCOMES)[number]
