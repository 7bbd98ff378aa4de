import { Option, type Command } from 'commander'
import type { AnalyzeOptions } from '../analyze/analyze.ts'
import type { AskOptions } from '../ask/ask.ts'
import type { CompareOptions } from '../compare.ts'
import { localOptions } from './local-options.ts'

const HELP = `
Exit codes:
  0    answered, or done
  1    failed, or declined
  2    it waits for you: an answer, more budget or an approval
  3    done, but the change fails verify, or passes only by changing the tests
  130  stopped by Ctrl-C`

export function addAskCommand(program: Command): void {
  const command = program
    .command('ask [request...]')
    .description('ask for work or an answer, and follow it; a local repository gets a new branch')
    .option(
      '--repo <path|owner/name>',
      "a local repository, by default this one, or one of the Policy's",
    )
    .option('--profile <name>', 'the kind of work; by default the judge picks')
    .option('--base <branch>', 'the branch that the pull request goes into')
    .addOption(
      new Option('--resume <id>', 'follow an earlier request, and send it the text').conflicts([
        'profile',
        'base',
        'prepare',
        'verify',
        'set',
      ]),
    )
    .addHelpText('after', HELP)
    .action(async (words: string[], options: AskOptions) => {
      const { ask } = await import('../ask/ask.ts')
      process.exitCode = await ask(words.join(' '), options)
    })
  for (const option of localOptions()) command.addOption(option)
}

export function addMeasureCommands(program: Command): void {
  program
    .command('analyze')
    .description('show where the time and tokens of a Ticket or a DSH log went')
    .argument('<file|ticket>', "a session log, plain or zstd, or a Ticket's number")
    .argument('[other]', 'a second one, to show side by side')
    .option('--json', 'print JSON')
    .option('--policy <file>', 'take prices from this Policy')
    .action(async (first: string, second: string | undefined, options: AnalyzeOptions) => {
      const { analyze } = await import('../analyze/analyze.ts')
      await analyze(first, second, options)
    })

  program
    .command('compare')
    .description('run one request under two Profiles, publish nothing, and compare the figures')
    .argument('<request>', 'what the agent should do')
    .requiredOption('--profiles <a,b>', 'the Profiles to compare')
    .option('--runs <n>', 'trials of each Profile', '3')
    .option('--repo <name>', 'needed if the Policy has several repositories')
    .option('--json', 'print JSON')
    .action(async (request: string, options: CompareOptions) => {
      const { compare } = await import('../compare.ts')
      await compare(request, options)
    })
}
