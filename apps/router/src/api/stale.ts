// What the slower of two people is told: that it is done, and by whom.
import { ApiError } from '@remit/api'
import {
  bilingual,
  parseAimedCommand,
  parseCommand,
  parseStateToken,
  sentences,
  type Bilingual,
} from '@remit/core'
import {
  findDismissal,
  findTicket,
  firstActSince,
  isDecisionVisible,
  lastActOnMessage,
  type Store,
} from '@remit/store'
import { maySee } from './access.ts'
import type { Call } from './calls.ts'

const DEEDS: Partial<Record<string, Bilingual>> = {
  answer: bilingual('replied', '回复'),
  approve: bilingual('approved it', '批准'),
  'not-secret': bilingual('ruled it no secret', '认定它不是密钥'),
  'go-ahead': bilingual('accepted the plan', '确认计划'),
  'start-anyway': bilingual('started it', '让它开始'),
  continue: bilingual('told it to continue', '让它继续'),
  retry: bilingual('retried it', '重试'),
  'judge-again': bilingual('retried it', '重试'),
  publish: bilingual('told it to publish', '让它发布'),
  discard: bilingual('discarded the change', '丢弃改动'),
  stop: bilingual('stopped it', '停止它'),
  end: bilingual('ended it', '结束它'),
  adopt: bilingual('adopted it', '接手'),
}

function alreadyDone(name: string, deed?: string | null): Bilingual {
  const { en, zh } = DEEDS[deed ?? ''] ?? bilingual('dealt with it', '处理')
  return bilingual(`${name} has already ${en}.`, `${name} 已经${zh}了。`)
}

/** Who moved a Ticket on from the state that `occasion` names. Null if no person did. */
export async function whoMovedTicket(store: Store, id: number, occasion: string) {
  const shown = parseStateToken(occasion)
  const act = shown && (await firstActSince(store, id, shown))
  if (!act) return null
  const { sender, body, reading, route } = act
  if (body.kind === 'action') return alreadyDone(sender.name, body.command)
  const said = parseCommand(reading.ownWords) ?? parseAimedCommand(reading.ownWords)?.command
  return alreadyDone(
    sender.name,
    route === 'command' && act.outcome === 'applied' ? said : 'answer',
  )
}

const MOVED_ON = bilingual(
  'This has moved on since you saw it, so nothing was done. Look at it again.',
  '在你看到之后情况已有变化，因此没有执行任何操作。请重新查看。',
)

/** The refusal of an action on a pending item that is no longer as `occasion` showed it. */
export const itemMovedOn = async (call: Call, id: string, occasion: string) =>
  new ApiError(409, sentences((await whoSettledItem(call, id, occasion)) ?? false, MOVED_ON))

/** The number in an item's id: a Ticket's, a message's, or that of some other row. */
export const refOf = (id: string) => Number.parseInt(id.slice(id.indexOf(':') + 1), 10)

async function whoSettledItem({ store, caller }: Call, id: string, occasion: string) {
  const ref = refOf(id)
  const isRef = Number.isSafeInteger(ref)
  const shown = parseStateToken(occasion)
  if (shown) {
    const ticket = isRef ? await findTicket(store, ref) : undefined
    if (!ticket || !maySee(caller, ticket.repository)) return null
    const moved = await whoMovedTicket(store, ref, occasion)
    if (moved) return moved
  } else if (/^(stranger|not-judged|maybe-handled):/.test(id)) {
    if (!isRef || !(await isDecisionVisible(store, caller, ref))) return null
    const act = await lastActOnMessage(store, ref)
    if (act?.body.kind === 'action') return alreadyDone(act.sender.name, act.body.command)
  }
  const dismissal = await findDismissal(store, id)
  // Only somebody who was shown the item knows its time, to the microsecond.
  const isOfShown = shown
    ? dismissal && shown.waitingSince && dismissal.since >= shown.waitingSince
    : occasion.startsWith(`${dismissal?.cursor}`)
  return dismissal && isOfShown ? alreadyDone(dismissal.dismissedBy) : null
}
