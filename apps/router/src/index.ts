export type { PendingItem } from './api/list-pending.ts'
export type { TriggerView } from './api/list-triggers.ts'
export type { TicketDetail, TicketSummary } from './api/ticket-views.ts'
export { startRouter } from './router.ts'
