export { probeSandbox } from './sandbox/sandbox.ts'
export { startWorker } from './worker.ts'
export { tryRepository } from './workspace/try-repository.ts'
