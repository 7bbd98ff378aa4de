import type { DecisionAction } from '@remit/core'
import {
  openTicket,
  ownerOf,
  settleDecisions,
  type Decided,
  type Settlement,
  type Tx,
} from '@remit/core/store'
import { termsFor } from '../evals/terms-for.ts'
import type { Gated } from './gated.ts'

const MAX_TITLE_CHARS = 100

/** Opens a Ticket in a stranger's Thread. The teammate makes the words their own, and is the actor. */
export async function adoptRequest(
  tx: Tx,
  { trigger: adoption, reading, current }: Gated,
  { trigger, decision }: Decided,
  { repository: chosen, profile = 'change' }: DecisionAction,
): Promise<Settlement> {
  const refuse = (reason: string): Settlement => ({ outcome: 'ignored', reason })
  if (decision.outcome !== 'unauthorised' || trigger.body.kind !== 'message') {
    return refuse(`Decision ${decision.seq} is no stranger's request.`)
  }
  const usable = decision.reading.repositories.filter((name) => reading.repositories.includes(name))
  const repository = usable.length === 1 ? usable[0] : chosen
  if (!repository) return refuse(`Name its repository: ${usable.join(' or ')}.`)
  if (!Object.hasOwn(current.policy.profiles, profile)) {
    return refuse(`The Policy has no Profile ${profile}.`)
  }
  const owner = await ownerOf(tx, trigger.place.thread, repository)
  if (owner !== undefined) return refuse(`Its Thread has Ticket ${owner}. Write to that instead.`)

  const { text: request, ownWords } = decision.reading
  const { title } = trigger.body
  const author = adoption.sender.name
  const bounds = { paths: [], exclude: [] }
  const { id: ticketId } = await openTicket(tx, {
    repository,
    title: (title ?? ownWords).replaceAll(/\s+/g, ' ').slice(0, MAX_TITLE_CHARS),
    trigger,
    grantedBy: adoption,
    terms: termsFor(current, { repository, profile, request, evidence: [trigger.id], bounds }),
    input: { kind: 'request', author, text: request, context: { title, messages: [] } },
  })
  const reason = `${author} adopted the request as Ticket ${ticketId}.`
  await settleDecisions(tx, [decision.seq], { outcome: 'opened', reason, ticketId })
  return { outcome: 'opened', reason, ticketId }
}
