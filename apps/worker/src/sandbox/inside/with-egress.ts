// Starts the services in its first argument, then runs the rest as a command with the egress proxy.
import { spawn } from 'node:child_process'
import { constants } from 'node:os'
import { forwardEgress } from './forward.ts'
import { startServices } from './start-services.ts'

const [services = '[]', command = '', ...args] = process.argv.slice(2)
const env = { ...process.env, ...(await forwardEgress(process.env)) }

const problem = await startServices(JSON.parse(services), env)
if (problem) {
  console.error(problem)
  process.exit(1)
}

spawn(command, args, { env, stdio: 'inherit' })
  .on('exit', (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code))
  .on('error', (error) => {
    console.error(`Cannot run ${command}: ${error.message}`)
    process.exit(127)
  })
