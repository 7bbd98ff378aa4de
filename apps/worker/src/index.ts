export { probeSandbox } from './sandbox/sandbox.ts'
export { startWorker } from './worker.ts'
export { describeRepository, tryRepository } from './workspace/try-repository.ts'
