export * from './asks.ts'
export { makeLocalForge } from './forge.ts'
export { localAction, SOURCE_NAME, ticketAction, ticketMessage, ticketThread } from './triggers.ts'
export { makeLocalSource } from './source.ts'
