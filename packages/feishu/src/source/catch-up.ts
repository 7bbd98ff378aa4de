import type { Listener } from '@remit/core'
import { z } from 'zod'
import { unlessRefused } from '../api/refusal.ts'
import { fetchHistory } from '../messages/fetch-messages.ts'
import { messageTrigger, recallTrigger } from '../triggers/message-trigger.ts'
import type { Feishu } from './feishu.ts'

/** Longer than a dead connection can go unnoticed. */
const OVERLAP_MS = 5 * 60_000
const MAX_MESSAGES = 1000
/** A chat's history leaves out the replies in its topics, and each topic costs a call. */
const TOPICS_AMONG_LATEST = 50
const MAX_DIRECT_CHATS = 50

const KEY = 'heard'

const heardSchema = z.object({ untilMs: z.number(), directChats: z.array(z.string()) })

const recallHeard = async (listener: Listener) =>
  heardSchema.safeParse(await listener.recall(KEY)).data

export async function markHeard({ directChats }: Feishu, listener: Listener): Promise<void> {
  const before = await recallHeard(listener)
  const latest = [...directChats]
  await listener.remember(KEY, {
    // What was said before Remit first listened was not said to it.
    untilMs: before ? Math.max(before.untilMs, Date.now() - OVERLAP_MS) : Date.now(),
    directChats: [...new Set([...latest, ...(before?.directChats ?? [])])].slice(
      0,
      MAX_DIRECT_CHATS,
    ),
  })
  for (const chatId of latest) directChats.delete(chatId)
}

/** Stores what was said while nobody listened, as far as the app may read it. */
export async function catchUp(
  feishu: Feishu,
  listener: Listener,
  signal: AbortSignal,
): Promise<void> {
  const { api, directory } = feishu
  const [heard, policy] = await Promise.all([recallHeard(listener), listener.policy()])
  const groups = Object.keys(policy.feishu.chats)
  // This is also where the names of those who write direct messages come from.
  for (const chatId of groups)
    await unlessRefused(directory.roster(chatId), 'chat', 'setup', 'format')
  if (!heard) return

  const missed = { sinceMs: heard.untilMs, limit: MAX_MESSAGES }
  const readable = (await directory.hearsEverything()) ? groups : []
  for (const chatId of new Set([...readable, ...heard.directChats, ...feishu.directChats])) {
    signal.throwIfAborted()
    const isDirect = !groups.includes(chatId)
    const messages = await fetchHistory(api, ['chat', chatId], missed)
    const latest = isDirect
      ? []
      : await fetchHistory(api, ['chat', chatId], { limit: TOPICS_AMONG_LATEST })
    for (const topicId of new Set(
      [...latest, ...messages].flatMap(({ thread_id }) => thread_id ?? []),
    )) {
      messages.push(...(await fetchHistory(api, ['thread', topicId], missed)))
    }

    const recalls = [...latest, ...messages].filter(({ deleted }) => deleted)
    await listener.store([
      ...messages
        .filter(({ isFromPerson, deleted }) => isFromPerson && !deleted)
        .toSorted((a, b) => a.create_time - b.create_time)
        .map((message) => messageTrigger(feishu, message, isDirect)),
      ...recalls.map(({ message_id }) => recallTrigger(feishu, chatId, message_id)),
    ])
  }
}
