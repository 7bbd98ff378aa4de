import { program } from 'commander'
import { addDecisionCommands } from './commands/decisions.ts'
import { addEvidenceCommands } from './commands/evidence.ts'
import { addJudgingCommands } from './commands/judging.ts'
import { addListCommands } from './commands/lists.ts'
import { addPolicyCommands } from './commands/policy.ts'
import { addSetUpCommands } from './commands/set-up.ts'
import { printable } from './terminal/print.ts'

// What is heavy is imported by the command that needs it, so that the others start quickly.
program
  .name('remit')
  .description("A task router for a team's coding agent.")
  .showHelpAfterError('(add --help for usage)')

addSetUpCommands(program)

program
  .command('start')
  .description('run the router and a worker on this machine')
  .option('--policy <file>', 'apply this Policy first')
  .action(async (options: { policy?: string }) => {
    const { start } = await import('./commands/start.ts')
    await start(options)
  })

program
  .command('demo')
  .description('watch a mention become a pull request, with no account or key')
  .option('--once', 'exit when the story ends, non-zero if a step did not happen')
  .option('--live', 'use the real model, with DEEPSEEK_API_KEY, instead of the scripted one')
  .action(async (options: { once?: boolean; live?: boolean }) => {
    const { demo } = await import('./demo/demo.ts')
    await demo(options)
  })

addListCommands(program)
addDecisionCommands(program)
addJudgingCommands(program)
addPolicyCommands(program)
addEvidenceCommands(program)

// A reader such as `head` may leave early.
process.stdout.on('error', () => {})

try {
  await program.parseAsync()
} catch (error) {
  console.error(printable(error instanceof Error ? error.message : String(error)))
  process.exit(1)
}
