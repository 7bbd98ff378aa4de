export { makeLocalForge } from './forge.ts'
export { localAction, OWNER } from './triggers.ts'
export { localSource } from './source.ts'
