// The actions that settle a pending item.
import {
  ApiError,
  ticketCommand,
  type Done,
  type Guards,
  type PendingAction,
  type pendingRoutes,
} from '@remit/api'
import { bilingual, type Bilingual } from '@remit/core'
import {
  dismissPending,
  reasonOf,
  resumeWork,
  retryAccounts,
  retryArrival,
  retryNotice,
  undoDismissal,
} from '@remit/store'
import { sayInAsk } from './asks.ts'
import { identifyCall, isRepeat, sendDecisionAction, type Call, type Handlers } from './calls.ts'
import { settleDraft, settleNote } from './memory.ts'
import { viewPending } from './pending-items.ts'
import { itemMovedOn, refOf } from './stale.ts'
import { sendCommand, sendMessage } from './ticket-calls.ts'

export const pendingHandlers: Handlers<typeof pendingRoutes> = {
  'GET /pending': (call, { query }) => viewPending(call, query),

  async 'POST /pending/:id/:action'(call, { params: { id, action }, body }) {
    const { store, caller } = call
    const { text, occasion, idempotencyKey, ...adoption } = body
    if (action === 'restore') return restore(call, id)
    const ref = refOf(id)
    const apiCall = identifyCall(call, idempotencyKey, action === 'answer' ? text : undefined)
    if (await isRepeat(store, apiCall)) {
      return id.startsWith('question:')
        ? answerJudge(call, id, body)
        : actOnTicket(call, ref, action, body)
    }

    const [item] = await viewPending(call, { id, limit: 1 })
    if (occasion !== undefined && occasion !== item?.occasion)
      throw await itemMovedOn(call, id, occasion)
    if (!item)
      throw new ApiError(
        404,
        bilingual(`${id} is not pending, or no longer is.`, `${id} 不是待办事项，或已处理完毕。`),
      )
    if (!item.actions.includes(action)) {
      const allowed = item.actions.join(', ') || 'wait'
      throw new ApiError(
        409,
        bilingual(
          `You cannot ${action} ${id}. You can: ${allowed}.`,
          `你不能对 ${id} 执行 ${action}。可用的操作：${allowed}。`,
        ),
      )
    }

    const done = (message: Bilingual, ticketId = item.ticketId): Done => ({
      message: message[call.language],
      ticketId,
    })
    // For an item whose cause goes without a trace, this keeps the name for whoever comes second.
    const doneForGood = async (message: Bilingual) => {
      await dismissPending(store, item, caller.sender.name)
      return done(message)
    }
    if (item.kind === 'note') return doneForGood(await settleNote(call, ref, action === 'accept'))
    if (item.kind === 'draft') return doneForGood(await settleDraft(call, ref, action === 'apply'))
    // Dismissing, resuming, and sending, reading or calling again grant nothing, so they skip the gate.
    if (action === 'dismiss') {
      await dismissPending(store, item, caller.sender.name)
      return done(
        bilingual(
          `${id} is dismissed. It returns if its cause recurs.`,
          `${id} 已忽略。如果同样的情况再次发生，它会重新出现。`,
        ),
      )
    }
    switch (item.kind) {
      case 'question':
        return answerJudge(call, id, body)
      case 'paused':
        await resumeWork(store)
        return doneForGood(bilingual('Resumed.', '已恢复。'))
      case 'not-sent':
        await store.transaction((tx) => retryNotice(tx, ref))
        return doneForGood(bilingual('It is being sent again.', '正在重新发送。'))
      case 'not-read':
        await store.transaction((tx) => retryArrival(tx, ref))
        return done(bilingual('It is being read again.', '正在重新读取。'))
      case 'bad-key':
      case 'no-balance':
        await retryAccounts(store, item.subject)
        return done(
          bilingual('The work that waits for it is being tried again.', '正在重试等待它的工作。'),
        )
      case 'maybe-handled':
      case 'not-judged': {
        const again = await sendDecisionAction(call, { command: 'judge-again', decision: ref })
        return done(reasonOf(again.decision))
      }
      case 'stranger': {
        const adopt = { command: 'adopt', decision: ref, ...adoption } as const
        const { decision } = await sendDecisionAction(call, adopt)
        return done(reasonOf(decision), decision.ticketId)
      }
      default:
        // The Ticket may move on before the gate reaches this, so the state token goes along.
        return actOnTicket(call, ref, action, { ...body, occasion: item.occasion })
    }
  },
}

async function restore(call: Call, id: string): Promise<Done> {
  const [item] = await viewPending(call, { id, limit: 1, isDismissed: true })
  if (!item) {
    throw new ApiError(
      404,
      bilingual(
        'That is not dismissed, or its cause has gone.',
        '该事项未被忽略，或其起因已不存在。',
      ),
    )
  }
  await undoDismissal(call.store, id)
  const message = bilingual(`${id} is pending again.`, `${id} 已恢复为待处理。`)
  return { message: message[call.language], ticketId: item.ticketId }
}

function actOnTicket(
  call: Call,
  id: number,
  action: PendingAction,
  body: Guards & { text?: string },
): Promise<Done> {
  if (action !== 'answer') return sendCommand(call, id, ticketCommand.parse(action), body)
  return sendMessage(call, id, answerIn(body), body)
}

async function answerJudge(call: Call, item: string, body: Guards & { text?: string }) {
  const id = item.slice(item.indexOf(':') + 1)
  await sayInAsk(call, id, answerIn(body), body.idempotencyKey)
  const message = bilingual(
    `The judge is reading it. Follow it with: remit ask --resume ${id}`,
    `正在根据回答重新判断。可用此命令跟进：remit ask --resume ${id}`,
  )
  return { message: message[call.language], ticketId: null }
}

function answerIn({ text }: { text?: string }): string {
  if (!text) throw new ApiError(400, bilingual('An answer needs its text.', '回答不能为空。'))
  return text
}
