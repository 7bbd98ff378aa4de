export * from './asks.ts'
export { makeLocalForge, makeUploadForge } from './forge.ts'
export {
  callTriggerId,
  localAction,
  SOURCE_NAME,
  ticketAction,
  ticketMessage,
  ticketThread,
  type ApiCall,
} from './triggers.ts'
export { makeLocalSource } from './source.ts'
