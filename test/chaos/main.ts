import { InvalidArgumentError, program } from 'commander'
import { runChaos } from './run-chaos.ts'

function whole(text) {
  if (/^\d{1,9}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('It must be a whole number.')
}

const { seed, faults, polling, json } = program
  .name('npm run chaos --')
  .description('Runs two routers and three workers under faults, on loopback, and audits them.')
  .option('--seed <n>', 'decides the traffic and the faults', whole, 1)
  .option('--faults <n>', 'how many must strike', whole, 50)
  .option('--polling', 'send no webhooks, so that GitHub is only polled')
  .option('--json', 'print the audit as JSON')
  .parse()
  .opts()

const { report, logs } = await runChaos({ seed, faults, polling, log: console.error })
if (json) console.log(JSON.stringify(report))
else console.table(report)
if (logs) console.error(`Something went wrong. The logs and the database are in ${logs}.`)
process.exit(logs ? 1 : 0)
