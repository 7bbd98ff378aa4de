import type { Command } from 'commander'
import { api } from '../api-client.ts'
import { describeStatus } from '../terminal/describe-status.ts'
import { print, printJson } from '../terminal/print.ts'
import { withJson, type JsonOption } from './listing.ts'

export function addStatusCommands(program: Command): void {
  withJson(program.command('status'))
    .description('show health, queue and spending; exit with 1 if a Source or every worker is down')
    .action(async ({ json }: JsonOption) => {
      const status = await api('GET /status')
      if (json) printJson(status)
      else print(describeStatus(status))
      const isDown = status.workers.length === 0 || status.sources.some(({ problem }) => problem)
      if (isDown) process.exitCode = 1
    })

  program
    .command('pause')
    .description('hold all Evals and Runs, and lose nothing')
    .action(async () => {
      await api('PUT /pause', { body: { paused: true } })
      print('Paused. Runs are saving their work, and new requests will wait for `remit resume`.')
    })

  program
    .command('resume')
    .description('go on with all that was held')
    .action(async () => {
      await api('PUT /pause', { body: { paused: false } })
      print('Resumed.')
    })
}
