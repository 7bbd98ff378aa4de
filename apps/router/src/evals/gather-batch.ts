import { isMessage, sourceOf, type Policy } from '@remit/core'
import { currentMandate, decidedInThread, liveTickets, type Decided } from '@remit/core/store'
import type { RouterServices } from '../services.ts'
import { repositoriesOf, type Docket } from './docket.ts'

const MAX_TICKETS = 40

/** Adds to waiting messages their context, what the judge asked about, and the open Tickets. */
export async function gatherBatch(
  { store, sources }: RouterServices,
  { route, policy }: { route: Docket['route']; policy: Policy },
  waiting: Decided[],
): Promise<Docket> {
  const threads = Map.groupBy(waiting, ({ trigger }) => trigger.place.thread)
  const perThread = threads.entries().map(async ([thread, messages]) => {
    // Talk that came between two requests is context. Between candidates, it is in the batch.
    const anchor = messages
      .map(({ trigger }) => trigger)
      .filter(isMessage)
      .at(route === 'request' ? -1 : 0)
    const [asked, context] = await Promise.all([
      route === 'request' ? decidedInThread(store, thread, ['asked']) : [],
      anchor
        ? sourceOf(sources, anchor.place).context(anchor, policy)
        : { title: null, messages: [] },
    ])
    const answered = asked.filter(({ trigger }) =>
      messages.some((each) => each.trigger.sender.id === trigger.sender.id),
    )
    return Promise.all(
      [...answered, ...messages].map(async ({ trigger, decision }) => ({
        trigger,
        reading: decision.reading,
        question: decision.outcome === 'asked' ? decision.reason : null,
        handedBack: decision.handBack && {
          ...decision.handBack,
          scope: (await currentMandate(store, decision.handBack.ticket)).scope,
        },
        context,
      })),
    )
  })
  const items = (await Promise.all(perThread))
    .flat()
    .toSorted((a, b) => a.trigger.seq - b.trigger.seq)
    .map((item, index) => ({ ...item, id: `m${index + 1}` }))

  const live = await liveTickets(store, repositoriesOf(policy, items), MAX_TICKETS)
  const tickets = live.toReversed().map((ticket) => ({ ...ticket, thread: ticket.origin.thread }))
  return { route, policy, items, tickets }
}
