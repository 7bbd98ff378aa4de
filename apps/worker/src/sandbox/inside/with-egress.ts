// Runs its arguments as a command that can reach the egress proxy.
import { spawn } from 'node:child_process'
import { constants } from 'node:os'
import { forwardEgress } from './forward.ts'

const [command = '', ...args] = process.argv.slice(2)
const env = { ...process.env, ...(await forwardEgress()) }

spawn(command, args, { env, stdio: 'inherit' })
  .on('exit', (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code))
  .on('error', (error) => {
    console.error(`Cannot run ${command}: ${error.message}`)
    process.exit(127)
  })
