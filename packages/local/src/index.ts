export { localAction, OWNER } from './triggers.ts'
export { localSource } from './source.ts'
