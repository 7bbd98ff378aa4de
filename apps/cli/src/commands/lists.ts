import { dollars } from '@remit/core/amounts'
import type { PendingItem, TicketDetail, TicketSummary, TriggerView } from '@remit/router'
import type { Command } from 'commander'
import { api } from '../api-client.ts'
import { describeState, describeTicket } from '../terminal/describe-ticket.ts'
import { print, printJson } from '../terminal/print.ts'
import { age } from '../terminal/table.ts'
import { printList, withListOptions, type ListOptions } from './listing.ts'

export function addListCommands(program: Command): void {
  withListOptions(program.command('pending'))
    .description('list what needs a person')
    .action((options: ListOptions) =>
      printList<PendingItem>('/pending', options, 'Nothing needs a person.', {
        needs: (item) => item.kind,
        ticket: (item) => item.ticketId,
        owner: (item) => item.owner,
        age: (item) => age(item.since),
        what: (item) => item.subject,
        where: (item) => item.url,
        why: (item) => item.detail,
      }),
    )

  withListOptions(program.command('tickets [id]'))
    .description('list Tickets, or show one with its Mandates and Runs')
    .action(async (id: string | undefined, options: ListOptions) => {
      if (id !== undefined) {
        const ticket = await api<TicketDetail>('GET', `/tickets/${encodeURIComponent(id)}`)
        return options.json ? printJson(ticket) : print(describeTicket(ticket))
      }
      await printList<TicketSummary>('/tickets', options, 'There are no Tickets yet.', {
        id: (ticket) => ticket.id,
        state: describeState,
        repository: (ticket) => ticket.repository,
        cost: (ticket) => dollars(ticket.spent.costMicros),
        age: (ticket) => age(ticket.createdAt),
        title: (ticket) => ticket.title,
      })
    })

  withListOptions(program.command('triggers'))
    .description('list the events that arrived, and what became of each')
    .action((options: ListOptions) =>
      printList<TriggerView>('/triggers', options, 'No events have arrived yet.', {
        age: (trigger) => age(trigger.receivedAt),
        sender: (trigger) => trigger.sender,
        route: (trigger) => trigger.route ?? 'arrived',
        outcome: (trigger) => trigger.outcome,
        ticket: (trigger) => trigger.ticketId,
        text: (trigger) => trigger.text || `(${trigger.event})`,
      }),
    )
}
