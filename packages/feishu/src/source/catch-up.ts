import {
  isMessage,
  languageOf,
  makeCache,
  type Listener,
  type SourceHistory,
  type Trigger,
} from '@remit/core'
import { z } from 'zod'
import { unlessRefused, type Api } from '../api/client.ts'
import type { Feishu } from '../api/feishu.ts'
import {
  fetchHistory,
  fetchMessage,
  type ChatMessage,
  type Container,
} from '../messages/message.ts'
import { addressOf, placeOf, type Address } from '../messages/place.ts'
import { messageTrigger, recallTrigger } from '../messages/triggers.ts'
import { feishuPolicy } from '../policy.ts'
import { send } from './send.ts'

/** Longer than a dead connection can go unnoticed. */
export const OVERLAP_MS = 5 * 60_000
const MAX_MESSAGES = 1000
/**
 * A chat's history leaves out the replies in its topics, and only a user's token can search. So
 * each topic is found by its first message, and costs a call.
 */
const TOPICS_AMONG_LATEST = 50
/** After an outage, older messages are searched too, for so many more topics. */
const OUTAGE_SEARCH = { messages: 500, topics: 50 }
/** The Threads of live Tickets are read however old they are. */
const MAX_FOLLOWED = 50
/** A shorter absence is a restart. A chat is then told only if messages were certainly left unread. */
const MIN_OUTAGE_MS = 5 * 60_000
const PAGE_SIZE = 50
const PAGE_TTL_MS = 60_000
const MAX_DIRECT_CHATS = 50
/** Feishu's quota is monthly, so catching up has a budget of calls: a token bucket of this size. */
const CALL_BUDGET = 2000
const CALLS_PER_DAY = 100
const DAY_MS = 24 * 3_600_000

const CURSOR_KEY = 'heard'

const cursorSchema = z.object({
  /** Every message before this time has been stored. */
  untilMs: z.number(),
  directChats: z.array(z.string()),
  /** When the budget of calls will be full again. */
  repaidAtMs: z.number().default(0),
  /** When Remit was last running. `untilMs` can be far earlier, while it waits for calls. */
  onlineAtMs: z.number().optional(),
  /** Set from an outage until Remit has caught up. It lists the chats that have been told. */
  outage: z.object({ told: z.array(z.string()) }).optional(),
})

export type CatchUp = Awaited<ReturnType<typeof openCatchUp>>

/** Fetches the messages that Remit may have missed, from the chats that the app may read. */
export async function openCatchUp(feishu: Feishu, listener: Listener, newDirectChats: Set<string>) {
  const { directory } = feishu
  const before = cursorSchema.safeParse(await listener.loadState(CURSOR_KEY)).data
  // Messages from before Remit's first start are ignored.
  const cursor = before ?? cursorSchema.parse({ untilMs: Date.now(), directChats: [] })
  const callsLeft = () =>
    CALL_BUDGET - (Math.max(0, cursor.repaidAtMs - Date.now()) / DAY_MS) * CALLS_PER_DAY

  function noticeOutage() {
    const awayMs = Date.now() - (cursor.onlineAtMs ?? cursor.untilMs + OVERLAP_MS)
    if (awayMs > MIN_OUTAGE_MS) cursor.outage ??= { told: [] }
    cursor.onlineAtMs = Date.now()
  }

  function countCall() {
    cursor.repaidAtMs = Math.max(cursor.repaidAtMs, Date.now()) + DAY_MS / CALLS_PER_DAY
  }
  const api: Pick<Api, 'list'> = {
    list(...request) {
      countCall()
      return feishu.api.list(...request)
    },
  }
  const missedIn = (...container: Container) =>
    fetchHistory(api, container, { sinceMs: cursor.untilMs, limit: MAX_MESSAGES })

  /** A request's own Place has no topic if Remit's reply opened that. */
  async function topicOf({ topicId, rootId, inTopic }: Address, known: ChatMessage[]) {
    if (topicId || !rootId || !inTopic) return topicId
    const root = known.find(({ message_id }) => message_id === rootId)
    if (root) return root.thread_id
    countCall()
    return (await fetchMessage(feishu.api, rootId))[0]?.thread_id
  }

  /** `hasOlder`: the chat may have topics that are not among these. */
  async function findTopics(chatId: string, isDirect: boolean) {
    if (isDirect && !cursor.outage) return { latest: [], topics: [], hasOlder: true }
    // The other half of the calls is kept for messages that are more likely to have been missed.
    const searchesOlder = cursor.outage && callsLeft() > CALL_BUDGET / 2
    const limit = searchesOlder ? OUTAGE_SEARCH.messages : TOPICS_AMONG_LATEST
    const latest = await fetchHistory(api, ['chat', chatId], { limit })
    const older = topicsOf(latest.slice(0, -TOPICS_AMONG_LATEST))
    return {
      latest,
      topics: [
        ...older.slice(-OUTAGE_SEARCH.topics),
        ...topicsOf(latest.slice(-TOPICS_AMONG_LATEST)),
      ],
      hasOlder: latest.length === limit || older.length > OUTAGE_SEARCH.topics,
    }
  }

  /** `isCut`: it had more messages than are read. */
  async function fetchChat(chatId: string, isDirect: boolean, followed: Address[]) {
    const messages = await missedIn('chat', chatId)
    let isCut = messages.length === MAX_MESSAGES
    const { latest, hasOlder, ...found } = await findTopics(chatId, isDirect)
    const topics = new Set([...found.topics, ...topicsOf(messages)])
    for (const address of followed) {
      const topicId = await topicOf(address, latest)
      if (topicId) topics.add(topicId)
    }
    for (const topicId of topics) {
      const replies = await missedIn('thread', topicId)
      isCut ||= replies.length === MAX_MESSAGES
      messages.push(...replies)
    }

    const recalls = [...latest, ...messages].filter(({ deleted }) => deleted)
    const triggers = [
      ...toTriggers(feishu, messages, isDirect),
      ...recalls.map(({ message_id }) => recallTrigger(feishu, chatId, message_id)),
    ]
    return { triggers, isCut, hasOlder }
  }

  /** It is sent once, or not at all: a failure must not hold up the messages that were fetched. */
  async function tellOfGap(chatId: string, heard: Trigger[]) {
    if (cursor.outage?.told.includes(chatId)) return
    const text = heard.map((it) => (isMessage(it) ? it.body.text : '')).join('\n')
    const usual = feishu.settings.domain.endsWith('.feishu.cn') ? 'zh' : 'en'
    const envelope = {
      key: `gap:${chatId}:${cursor.untilMs}`,
      firstAttempt: true,
      place: placeOf(feishu.settings, { chatId }),
      language: text ? languageOf(text) : usual,
      notice: { type: 'remark', remark: 'missed-messages' },
      replaces: null,
    } as const
    await send(feishu, envelope, await listener.policy()).catch(() => {})
    cursor.outage?.told.push(chatId)
    await listener.saveState(CURSOR_KEY, cursor)
  }

  const boundGroups = async () => Object.keys(feishuPolicy(await listener.policy()).chats)

  return {
    isFirstTime: !before,
    hasCallsLeft: () => callsLeft() > 0,

    /** Events carry no names. Names in direct chats also come from the groups' member lists. */
    async loadNames() {
      for (const chatId of await boundGroups())
        await unlessRefused(directory.members(chatId), 'chat', 'setup', 'format')
    },

    async storeMissed(signal: AbortSignal) {
      const groups = await boundGroups()
      const readable = (await directory.seesAllMessages()) ? groups : []
      const followed = (await listener.followed())
        .slice(0, MAX_FOLLOWED)
        .map(({ place }) => addressOf(place))
      const direct = followed.flatMap(({ chatId, directWith }) => (directWith ? chatId : []))
      const chats = new Set([...readable, ...cursor.directChats, ...newDirectChats, ...direct])
      noticeOutage()
      for (const chatId of chats) {
        signal.throwIfAborted()
        const isHere = (address: Address) => address.chatId === chatId
        const isDirect = !groups.includes(chatId)
        const found = await fetchChat(chatId, isDirect, followed.filter(isHere))
        await listener.store(found.triggers)
        if (found.isCut || (cursor.outage && found.hasOlder))
          await tellOfGap(chatId, found.triggers)
      }
      for (const chatId of cursor.outage ? groups : [])
        if (!chats.has(chatId)) await tellOfGap(chatId, [])
    },

    /** The recent messages before this one, in its topic or else its chat. */
    async missedBefore(trigger: Trigger): Promise<Trigger[]> {
      const { chatId, directWith } = addressOf(trigger.place)
      const isReadable =
        directWith ||
        ((await boundGroups()).includes(chatId) && (await directory.seesAllMessages()))
      if (!isReadable) return []
      return triggersBefore(feishu, trigger, await missedIn(...containerOf(trigger)))
    },

    /** Saves the cursor. It moves forward only if given a time at which nothing was missing. */
    async save(caughtUpAtMs = 0) {
      cursor.untilMs = Math.max(cursor.untilMs, caughtUpAtMs - OVERLAP_MS)
      if (caughtUpAtMs) {
        cursor.onlineAtMs = caughtUpAtMs
        delete cursor.outage
      } else noticeOutage()
      const directChats = new Set([...newDirectChats, ...cursor.directChats])
      cursor.directChats = [...directChats].slice(0, MAX_DIRECT_CHATS)
      newDirectChats.clear()
      await listener.saveState(CURSOR_KEY, cursor)
    },
  }
}

/**
 * For webhooks, which reach any router in any order. The gate asks only about messages that direct
 * Remit. Each costs one call, or none if it is on a page that was just read. The first reply in
 * a topic costs one more.
 */
export function makeEarlier(feishu: Feishu) {
  const pages = makeCache<ChatMessage[]>(() => PAGE_TTL_MS)
  return async (
    trigger: Trigger,
    _repository: string,
    memory: SourceHistory,
  ): Promise<Trigger[]> => {
    if (!isMessage(trigger)) return []
    const { chatId, directWith, messageId, rootId } = addressOf(trigger.place)
    const sinceMs = cursorSchema.safeParse(await memory.loadState(CURSOR_KEY)).data?.untilMs
    if (sinceMs === undefined) return []
    if (!directWith && !(await feishu.directory.seesAllMessages())) return []

    const container = containerOf(trigger)
    const [type, key] = container
    const cached = await pages.get(key, async () => [])
    if (!cached.some((it) => it.message_id === messageId)) pages.forget(key)
    const page = await pages.get(key, () =>
      fetchHistory(feishu.api, container, { sinceMs, limit: PAGE_SIZE }),
    )
    const firstReply = page.find((it) => it.isFromPerson && it.message_id !== rootId)
    if (type === 'chat' || firstReply?.message_id !== messageId)
      return triggersBefore(feishu, trigger, page)

    // Replies from before the topic was opened are only in the chat's history.
    const chat = await fetchHistory(feishu.api, ['chat', chatId], { sinceMs, limit: PAGE_SIZE })
    const inChatOnly = chat.filter((it) => !page.some((own) => own.message_id === it.message_id))
    return triggersBefore(feishu, trigger, [...inChatOnly, ...page])
  }
}

const topicsOf = (messages: ChatMessage[]) => [
  ...new Set(messages.flatMap(({ thread_id }) => thread_id ?? [])),
]

/** The history that lists a message. A topic's first message is also in its chat's. */
function containerOf({ place }: Trigger): Container {
  const { chatId, topicId, rootId, messageId } = addressOf(place)
  return topicId && rootId !== messageId ? ['thread', topicId] : ['chat', chatId]
}

const toTriggers = (feishu: Feishu, messages: ChatMessage[], isDirect: boolean) =>
  messages
    .filter(({ isFromPerson, deleted }) => isFromPerson && !deleted)
    .toSorted((a, b) => a.create_time - b.create_time)
    .map((message) => messageTrigger(feishu, message, isDirect))

function triggersBefore(
  feishu: Feishu,
  { id, place, occurredAt }: Trigger,
  history: ChatMessage[],
) {
  const triggers = toTriggers(feishu, history, addressOf(place).directWith !== null)
  const own = triggers.findIndex((each) => each.id === id)
  return own < 0 ? triggers.filter((it) => it.occurredAt <= occurredAt) : triggers.slice(0, own)
}
