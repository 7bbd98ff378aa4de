import { isMessage, sourceOf, type Policy } from '@remit/core'
import { decidedInThread, type Decided } from '@remit/core/store'
import type { RouterServices } from '../services.ts'
import type { Item } from './docket.ts'

/** Adds to waiting messages their Threads' context, and the messages that the judge asked about. */
export async function gatherBatch(
  { store, sources }: RouterServices,
  policy: Policy,
  waiting: Decided[],
): Promise<Item[]> {
  const threads = Map.groupBy(waiting, ({ trigger }) => trigger.place.thread)
  const perThread = threads.entries().map(async ([thread, messages]) => {
    const last = messages.map(({ trigger }) => trigger).findLast(isMessage)
    const [asked, context] = await Promise.all([
      decidedInThread(store, thread, ['asked']),
      last ? sourceOf(sources, last.place).context(last, policy) : { title: null, messages: [] },
    ])
    const answered = asked.filter(({ trigger }) =>
      messages.some((each) => each.trigger.sender.id === trigger.sender.id),
    )
    return [...answered, ...messages].map(({ trigger, decision }) => ({
      trigger,
      reading: decision.reading,
      question: decision.outcome === 'asked' ? decision.reason : null,
      context,
    }))
  })
  return (await Promise.all(perThread))
    .flat()
    .toSorted((a, b) => a.trigger.seq - b.trigger.seq)
    .map((item, index) => ({ ...item, id: `m${index + 1}` }))
}
