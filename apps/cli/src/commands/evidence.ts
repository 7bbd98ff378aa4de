import type { Command } from 'commander'
import type { AnalyzeOptions } from '../analyze/analyze.ts'
import type { CompareOptions } from '../compare/compare.ts'

export function addEvidenceCommands(program: Command): void {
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
      const { compare } = await import('../compare/compare.ts')
      await compare(request, options)
    })
}
