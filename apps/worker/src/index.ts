export { probeSandbox } from './sandbox/sandbox.ts'
export { startWorker } from './worker.ts'
