import type { Context, InlineComment } from '../sources/source.ts'

/** What a Ticket's inbox holds. */
export type Input =
  /** A person asks for the work, from a Thread that the agent has not seen before. */
  | { kind: 'request'; author: string; text: string; context: Context; inline?: InlineComment[] }
  | { kind: 'follow-up'; author: string; text: string; inline?: InlineComment[] }
  /** A person allowed the change that had been refused. */
  | { kind: 'approval'; author: string }
