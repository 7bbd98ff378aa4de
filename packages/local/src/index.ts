export * from './asks.ts'
export { makeLocalForge, makeUploadForge } from './forge.ts'
export { localAction, SOURCE_NAME, ticketAction, ticketMessage, ticketThread } from './triggers.ts'
export { makeLocalSource } from './source.ts'
