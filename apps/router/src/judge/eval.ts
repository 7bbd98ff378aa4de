// One Eval: gather the input, call the judge, check its output, and apply it in one transaction.
import { describeError, makeCache, modelOf, PermanentError, verbatim } from '@remit/core'
import { MissingKeyError, ModelError, targetOf } from '@remit/models'
import {
  claimForEval,
  isOutage,
  lockConversation,
  planWait,
  recordEval,
  regateHeld,
  seqsOf,
  type CurrentPolicy,
  type Tx,
} from '@remit/store'
import { lockAndRoute } from '../gate/routing.ts'
import type { RouterServices } from '../services.ts'
import { untilAccepted } from './answer.ts'
import { callWithinCap } from './call.ts'
import { gatherInput, type JudgeInput } from './input.ts'
import { applyWait, jobOf, joinWait, outageAhead, watchQueue, type WaitingBatch } from './outage.ts'

const MAX_ATTEMPTS = 4
const KEEP_FAILURES_MS = 3_600_000

/** By a batch's first Trigger. The queue's own count would include outages of the database. */
const failures = makeCache<{ count: number }>(() => KEEP_FAILURES_MS)

/** The messages of one route that wait in one Conversation, and how to handle them. */
interface Batch<Action> extends WaitingBatch {
  current: CurrentPolicy
  /** Throws if the output is not valid. */
  check: (output: string, input: JudgeInput) => Action[]
  /** Adds what the network must be asked for, before the transaction begins. */
  lookUp?: (action: Action) => Promise<Action>
  apply: (tx: Tx, action: Action) => Promise<void>
}

/** Throws when the job should be tried again. */
export async function runEval<Action>(
  services: RouterServices,
  batch: Batch<Action>,
): Promise<void> {
  const { route, conversation, current, waiting, check, lookUp, apply, giveUp } = batch
  const { store, providers, secrets } = services

  /** It also routes what was said meanwhile. False if one of the messages no longer waits. */
  const commit = (evalId: number | null, work: (tx: Tx) => Promise<void>) =>
    store.transaction(async (tx) => {
      await lockConversation(tx, conversation)
      const claim = { evalId, policyVersion: current.version }
      const isClaimed = await claimForEval(tx, seqsOf(waiting), claim)
      if (!isClaimed || waiting.length === current.policy.judge.batchSize) {
        tx.due(jobOf(batch), conversation)
      }
      if (!isClaimed) return false

      await work(tx)
      if (route === 'request') await regateHeld(tx, conversation)
      await lockAndRoute(tx, { conversation, current })
      return true
    })

  const outage = outageAhead(batch)
  if (outage) {
    if (waiting.every(({ decision }) => decision.outage)) return
    await commit(null, (tx) => applyWait(tx, batch, outage.detail, joinWait(outage)))
    return
  }

  try {
    const input = await gatherInput(services, route, current.policy, waiting)
    const callAndRecord = async (shown: JudgeInput) => {
      const target = targetOf(providers, modelOf(current.policy, current.policy.judge.model))
      await using queue = watchQueue(batch, target, (work) => commit(null, work))
      const result = await callWithinCap(services, shown, queue)
      return { ...result, evalId: await recordEval(store, { conversation, ...result }) }
    }
    const { answer, actions } = await untilAccepted(input, callAndRecord, check)
    const complete = lookUp ? await Promise.all(actions.map(lookUp)) : actions
    await commit(answer.evalId, async (tx) => {
      for (const action of complete) await apply(tx, action)
    })
  } catch (error) {
    if (isOutage(error)) throw error
    // A command dropped one of the messages. The job is already due again for the others.
    if (error instanceof ModelError && error.failure.kind === 'aborted') return
    const fault = (error instanceof ModelError || error instanceof MissingKeyError) && error.fault
    if (fault) {
      const detail = secrets.mask(fault.detail)
      const waitAfter = await planWait(store, current.policy, { ...fault, detail })
      await commit(null, (tx) => applyWait(tx, batch, detail, waitAfter))
      return
    }
    const key = `${route} ${waiting[0]?.trigger.id}`
    const failed = await failures.get(key, async () => ({ count: 0 }))
    failed.count += 1
    if (failed.count < MAX_ATTEMPTS && !(error instanceof PermanentError)) throw error
    failures.forget(key)
    const reason = verbatim(secrets.mask(describeError(error)))
    await commit(null, async (tx) => {
      for (const message of waiting) await giveUp(tx, message, reason)
    })
  }
}
