export * from './asks.ts'
export { makeLocalForge } from './forge.ts'
export { localAction, ticketAction, ticketMessage, ticketThread } from './triggers.ts'
export { makeLocalSource } from './source.ts'
