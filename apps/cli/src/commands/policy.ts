import type { ReplayReport } from '@remit/router'
import type { Command } from 'commander'
import { api } from '../api-client.ts'
import { readText } from '../environment.ts'
import { describeReplay } from '../terminal/describe-decision.ts'
import { print, printJson } from '../terminal/print.ts'
import { printList, withListOptions, type ListOptions } from './listing.ts'

/** Hands a Policy file's text to `use`, and names the file in whatever goes wrong. */
export async function withPolicyFile<T>(file: string, use: (yaml: string) => T | Promise<T>) {
  try {
    const yaml = readText(file)
    if (!yaml.trim()) throw new Error('It is empty. To serve nothing, write `repositories: {}`.')
    return await use(yaml)
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : String(cause)
    throw new Error(`${file} was not applied.\n${why}`, { cause })
  }
}

export function addPolicyCommands(program: Command): void {
  const policy = program.command('policy').description('show or change the Policy')

  policy
    .command('show')
    .description('print the Policy in force')
    .option('--json', 'print JSON, with the defaults filled in')
    .action(async ({ json }: { json?: boolean }) => {
      const current = await api<{ version: number; yaml: string }>('GET', '/policy')
      if (json) printJson(current)
      else print(current.version === 0 ? '# No Policy has been applied.' : current.yaml.trimEnd())
    })

  policy
    .command('apply <file>')
    .description('check a Policy and put it in force')
    .option('--json', 'print JSON')
    .option('--dry-run', 'apply nothing, and show which past Decisions it would have changed')
    .option('--limit <n>', 'how many Triggers a dry run replays, newest first', '200')
    .action(async (file: string, { json, dryRun, limit }: ListOptions & { dryRun?: boolean }) => {
      if (dryRun) {
        const report = await withPolicyFile(file, (yaml) =>
          api<ReplayReport>('POST', '/policy/dry-run', { yaml, limit }),
        )
        return json ? printJson(report) : print(describeReplay(report))
      }
      const result = await withPolicyFile(file, (yaml) =>
        api<{ version: number; changed: boolean }>('PUT', '/policy', { yaml }),
      )
      if (json) printJson(result)
      else
        print(`Policy version ${result.version} is ${result.changed ? 'now' : 'already'} in force.`)
    })

  policy
    .command('schema')
    .description('print the JSON Schema of a Policy, for editors')
    .action(async () => {
      const { policyJsonSchema } = await import('@remit/core')
      printJson(policyJsonSchema())
    })

  withListOptions(policy.command('history'))
    .description('list the versions that have been applied')
    .action((options: ListOptions) =>
      printList<{ version: number; appliedBy: string; appliedAt: string }>(
        '/policy/history',
        options,
        'No Policy has been applied.',
        { version: (row) => row.version, by: (row) => row.appliedBy, at: (row) => row.appliedAt },
      ),
    )
}
