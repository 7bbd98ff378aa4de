export type { Docket } from './evals/docket.ts'
export { rehearse } from './evals/rehearse.ts'
export { startRouter } from './router.ts'
