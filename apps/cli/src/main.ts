import { program } from 'commander'
import manifest from '../../../package.json' with { type: 'json' }
import { addAskCommand } from './commands/ask.ts'
import { addAccessCommands } from './commands/access.ts'
import { addBackupCommands } from './commands/backup.ts'
import { addDecisionCommands } from './commands/decisions.ts'
import { addEvidenceCommands } from './commands/evidence.ts'
import { addJudgingCommands } from './commands/judging.ts'
import { addPendingCommands } from './commands/pending.ts'
import { addPolicyCommands } from './commands/policy.ts'
import { addSetUpCommands } from './commands/set-up.ts'
import { addStartCommands } from './commands/start.ts'
import { addStatusCommands } from './commands/status.ts'
import { addTicketCommands } from './commands/tickets.ts'
import { printable } from './terminal/print.ts'

// What is heavy is imported by the command that needs it, so that the others start quickly.
program
  .name('remit')
  .description("A task router for a team's coding agent.")
  .version(manifest.version)
  .showHelpAfterError('(add --help for usage)')
  .helpCommand(false)
  .configureHelp({
    subcommandTerm: (command) =>
      [command.name(), command.usage().replace('[options]', '').trim()].join(' '),
  })
  .addHelpText('after', '\nTo reach a Remit on another machine, set REMIT_URL and REMIT_TOKEN.')

addSetUpCommands(program.commandsGroup('Set up and run:'))
addAskCommand(program)
addStartCommands(program)
addStatusCommands(program)
addBackupCommands(program)
addPendingCommands(program.commandsGroup('What needs a person:'))
addTicketCommands(program.commandsGroup('Tickets:'))
addDecisionCommands(program.commandsGroup('Decisions and the Policy:'))
addJudgingCommands(program)
addPolicyCommands(program)
addAccessCommands(program.commandsGroup('Access:'))
addEvidenceCommands(program.commandsGroup('Measure:'))

// A reader such as `head` may leave early.
process.stdout.on('error', () => {})

try {
  await program.parseAsync()
} catch (error) {
  console.error(printable(error instanceof Error ? error.message : String(error)))
  process.exit(1)
}
