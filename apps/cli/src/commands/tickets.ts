import type { Given } from '@remit/api'
import { dollars } from '@remit/core/amounts'
import { Option, type Command } from 'commander'
import { api } from '../api-client.ts'
import { describeState, describeTicket } from '../terminal/describe-ticket.ts'
import { print, printable, printJson } from '../terminal/print.ts'
import { age } from '../terminal/table.ts'
import { printDone, printList, withJson, withListOptions, type JsonOption } from './listing.ts'

type Filters = NonNullable<Given<'GET /tickets'>['query']> & JsonOption & { repo?: string }

const COMMANDS = {
  stop: 'stop a Ticket at once, and keep its work',
  end: 'end a Ticket for good, and leave its pull request as it is',
}

export function addTicketCommands(program: Command): void {
  withListOptions(program.command('tickets [id]'))
    .description('list Tickets, or show one with its Mandates and Runs')
    .option('--search <text>', 'a number, or part of a title or a repository')
    .option('--repo <name>', 'only those of this repository')
    .addOption(
      new Option('--state <state>').choices(['live', 'queued', 'running', 'waiting', 'ended']),
    )
    .action(async (id: string | undefined, { json, repo: repository, ...filters }: Filters) => {
      if (id !== undefined) {
        const ticket = await api('GET /tickets/:id', { params: { id } })
        return json ? printJson(ticket) : print(describeTicket(ticket))
      }
      const tickets = await api('GET /tickets', { query: { ...filters, repository } })
      printList(tickets, { json }, 'No Ticket matches.', {
        id: (ticket) => ticket.id,
        state: describeState,
        repository: (ticket) => ticket.repository,
        cost: (ticket) => dollars(ticket.spent.costMicros),
        age: (ticket) => age(ticket.createdAt),
        title: (ticket) => ticket.title,
      })
    })

  program
    .command('logs <ticket>')
    .description("print a Ticket's messages and its agent's steps")
    .option('-f, --follow', 'go on until the Ticket waits or ends, and exit with 1 if it failed')
    .option('--json', 'print JSON: one array, or a line for each entry when following')
    .action(async (id: string, options: JsonOption & { follow?: boolean }) => {
      const { logs } = await import('../logs/logs.ts')
      await logs(id, options)
    })

  withJson(program.command('diff <ticket>'))
    .description("print a Ticket's changes, unpublished ones included")
    .action(async (id: string, { json }: JsonOption) => {
      const diff = await api('GET /tickets/:id/diff', { params: { id } })
      if (json) return printJson(diff)
      process.stdout.write(process.stdout.isTTY ? printable(diff.patch) : diff.patch)
      const remarks = [
        !diff.patch && 'There is no change to show.',
        diff.truncated && 'The patch is cut short.',
        diff.unpublished && 'Not all of this has been pushed.',
        ...diff.refused.map(({ kind, path }) => `Refused: ${path ?? 'the change'} (${kind})`),
        diff.unpublished && `To act on this diff and no later one, add --occasion ${diff.occasion}`,
      ]
      for (const remark of remarks) if (remark) console.error(printable(remark))
    })

  for (const command of ['stop', 'end'] as const) {
    withJson(program.command(`${command} <ticket>`))
      .description(COMMANDS[command])
      .action(async (id: string, options: JsonOption) =>
        printDone(await api('POST /tickets/:id/:command', { params: { id, command } }), options),
      )
  }
}
