import { stateName } from '../tickets/state-name.ts'
import type { TicketState } from '../tickets/ticket-state.ts'

type Invited = 'stop' | 'continue' | 'approve' | 'retry'

const COMMAND_FOR: Partial<Record<ReturnType<typeof stateName>, Invited>> = {
  queued: 'stop',
  running: 'stop',
  budget: 'continue',
  stopped: 'continue',
  scope: 'approve',
  failed: 'retry',
}

/** The command that a Ticket in this state invites, and that a button may therefore offer. */
export const invitedCommand = (status: TicketState) => COMMAND_FOR[stateName(status)] ?? null
