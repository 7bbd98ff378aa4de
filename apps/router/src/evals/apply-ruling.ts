import { scopeFor } from '@remit/core'
import {
  openTicket,
  settleDecisions,
  subscriptionsOf,
  type CurrentPolicy,
  type Settlement,
  type Tx,
} from '@remit/core/store'
import { deliver } from '../gate/deliver.ts'
import { answer } from '../gate/gated.ts'
import type { Item } from './docket.ts'
import { VerdictError, type Ruling } from './verdict.ts'

/** Does what the judge proposed. Actor, budget and scope come from the Trigger and the Policy. */
export async function applyRuling(
  tx: Tx,
  current: CurrentPolicy,
  items: Item[],
  ruling: Ruling,
): Promise<void> {
  const cited = items.filter(({ id }) => id === ruling.message || ruling.evidence.includes(id))
  const granting = cited.find(({ id }) => id === ruling.message)
  if (!granting) throw new VerdictError(`Message ${ruling.message} is unknown.`)

  let settlement: Settlement
  if (ruling.action === 'open') {
    settlement = await open(tx, current, granting, cited, ruling)
  } else if (ruling.action === 'ask') {
    await answer(tx, granting, { type: 'question', text: ruling.text })
    settlement = { outcome: 'asked', reason: ruling.text }
  } else {
    await answer(tx, granting, { type: 'declined', text: ruling.text })
    settlement = { outcome: 'declined', reason: ruling.reason }
  }
  await settleDecisions(
    tx,
    cited.map(({ trigger }) => trigger.seq),
    settlement,
  )
}

async function open(
  tx: Tx,
  { policy, version }: CurrentPolicy,
  granting: Item,
  cited: Item[],
  ruling: Extract<Ruling, { action: 'open' }>,
): Promise<Settlement> {
  const { repository, title, reason } = ruling
  const { trigger, context } = granting
  const owner = (await subscriptionsOf(tx, trigger.place.thread)).find(
    (subscription) => subscription.repository === repository,
  )
  if (owner) {
    for (const item of cited) await deliver(tx, item, owner.ticketId)
    return { outcome: 'delivered', reason, ticketId: owner.ticketId }
  }

  const repositoryPolicy = policy.repositories[repository]
  const profile = policy.profiles[ruling.profile]
  if (!repositoryPolicy || !profile || !granting.reading.repositories.includes(repository)) {
    throw new VerdictError(`Message ${granting.id} cannot grant that work.`)
  }
  const own = cited.filter((item) => item.trigger.sender.id === trigger.sender.id)
  const request = own.map(({ reading }) => reading.text).join('\n\n')
  const ticket = await openTicket(tx, {
    repository,
    title,
    trigger,
    terms: {
      evidence: cited.filter((item) => item !== granting).map((item) => item.trigger.id),
      policyVersion: version,
      request,
      profile: ruling.profile,
      model: profile.model,
      effort: profile.effort,
      scope: scopeFor(policy, repositoryPolicy, profile, ruling),
      budget: profile.budget,
    },
    input: { kind: 'request', author: trigger.sender.name, text: request, context },
  })
  for (const item of cited) if (!own.includes(item)) await deliver(tx, item, ticket.id)
  return { outcome: 'opened', reason, ticketId: ticket.id }
}
