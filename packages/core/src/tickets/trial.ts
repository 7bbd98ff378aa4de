import type { Verification } from '../notices/notice.ts'

/** Marks a Ticket that is run only to be measured. It publishes nothing, and ends when it would wait. */
export interface Trial {
  /** Where it starts. Null until its first Run has found the head of the default branch. */
  commit: string | null
  /** Of the change that it would have published. */
  verification: Verification['result'] | null
}
