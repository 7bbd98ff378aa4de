import { describeError, PermanentError } from '@remit/core'
import {
  awaitingJudge,
  claimForEval,
  currentPolicy,
  decidedInThread,
  lockConversation,
  recordEval,
  regateTriggers,
  settleDecisions,
  type CurrentPolicy,
  type Decided,
  type Tx,
} from '@remit/core/store'
import { answer } from '../gate/gated.ts'
import { routeArrivals } from '../gate/route-arrivals.ts'
import type { RouterServices } from '../services.ts'
import { applyRuling } from './apply-ruling.ts'
import { askJudge } from './ask-judge.ts'
import { writeDocket } from './docket.ts'
import { gatherBatch } from './gather-batch.ts'
import { parseVerdict } from './verdict.ts'

const MAX_BATCH_SIZE = 20
const MAX_ATTEMPTS = 4

/** Judges what waits in a Conversation. After the last failed attempt, it is left to a person. */
export async function evaluate(services: RouterServices, conversation: string, attempt: number) {
  const { store, model, secrets } = services
  const [current, waiting] = await Promise.all([
    currentPolicy(store),
    awaitingJudge(store, conversation, MAX_BATCH_SIZE),
  ])
  if (waiting.length === 0) return
  const conclude = (evalId: number | null, settle: (tx: Tx) => Promise<void>) =>
    store.transaction((tx) => concludeEval(tx, { current, conversation, waiting, evalId }, settle))

  try {
    const items = await gatherBatch(services, current.policy, waiting)
    const docket = writeDocket(current.policy, items)
    const judged = await askJudge(model, current.policy, secrets.mask(docket.text))
    const evalId = await recordEval(store, { conversation, ...judged })
    const rulings = parseVerdict(judged.output, docket.choices)
    await conclude(evalId, async (tx) => {
      for (const ruling of rulings) await applyRuling(tx, current, items, ruling)
    })
  } catch (error) {
    if (attempt < MAX_ATTEMPTS && !(error instanceof PermanentError)) throw error
    const reason = secrets.mask(describeError(error))
    await conclude(null, async (tx) => {
      for (const { trigger, decision } of waiting) {
        await settleDecisions(tx, [trigger.seq], { outcome: 'failed', reason })
        await answer(tx, { trigger, ...decision }, { type: 'remark', remark: 'not-judged' })
      }
    })
  }
}

interface Conclusion {
  current: CurrentPolicy
  conversation: string
  waiting: Decided[]
  evalId: number | null
}

/** Settles a batch, and in the same commit routes what was said while it was being judged. */
async function concludeEval(
  tx: Tx,
  { current, conversation, waiting, evalId }: Conclusion,
  settle: (tx: Tx) => Promise<void>,
): Promise<void> {
  await lockConversation(tx, conversation)
  const seqs = waiting.map(({ trigger }) => trigger.seq)
  const claimed = await claimForEval(tx, seqs, { evalId, policyVersion: current.version })
  if (!claimed || waiting.length === MAX_BATCH_SIZE) tx.due('eval', conversation)
  if (!claimed) return

  await settle(tx)
  for (const thread of new Set(waiting.map(({ trigger }) => trigger.place.thread))) {
    const held = await decidedInThread(tx, thread, ['held'])
    await regateTriggers(
      tx,
      held.map(({ trigger }) => trigger.seq),
    )
  }
  await routeArrivals(tx, current, conversation)
}
