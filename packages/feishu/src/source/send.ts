import { createHash } from 'node:crypto'
import { isRevisable, PermanentError, type Envelope, type Json, type Policy } from '@remit/core'
import { z } from 'zod'
import { isRefusal, unlessRefused, type Api } from '../api/client.ts'
import type { Feishu } from '../api/feishu.ts'
import { renderForms, type Form } from '../messages/cards.ts'
import { id } from '../messages/message.ts'
import { addressOf, type Address } from '../messages/place.ts'
import { feishuPolicy } from '../policy.ts'
import { accessOf } from './read.ts'
import { findSentCopy, markerOf, mayHaveOutlivedUuid } from './sent-copy.ts'

const receiptSchema = z.object({ messageId: id, isCard: z.boolean() }).nullable()

type Writer = Pick<Api, 'request'>

const sent = z.object({ data: z.object({ message_id: id }) })

export async function send(feishu: Feishu, envelope: Envelope, policy: Policy): Promise<Json> {
  const { directory } = feishu
  const { key, firstAttempt, createdAt, notice, language, repository, assertHeld } = envelope
  // Every call checks the claim: a router may have been frozen for longer than a uuid lasts.
  const api: Writer = {
    request: (method, path, options) =>
      feishu.api.request(method, path, { ...options, assertHeld }),
  }
  const address = addressOf(envelope.place)
  if (notice.type === 'acknowledged') {
    await react(api, address)
    return null
  }
  if (repository && !(await repositoriesOf(feishu, policy, address)).includes(repository)) {
    throw new PermanentError(
      `The Policy no longer binds the chat ${address.chatId} to ${repository}.`,
    )
  }

  const [bot, seesAllMessages] = await Promise.all([
    directory.bot(),
    directory.seesAllMessages().catch(() => false),
  ])
  const needsMention = !seesAllMessages && !address.directWith
  const audience = { address, language, botName: bot.name, needsMention }
  const marker = markerOf(key)
  const { card, text, masked, minimal } = renderForms(notice, audience, marker)
  const edit = (messageId: string) =>
    unlessRefused(
      api.request('PATCH', `/im/v1/messages/${messageId}`, { data: { content: card.content } }),
      'gone',
    )

  // A status that was sent as text cannot be edited, and is not sent again at every change.
  const previous = receiptSchema.parse(envelope.replaces)
  if (previous && (!previous.isCard || (await edit(previous.messageId)))) return previous

  if (!firstAttempt && createdAt && mayHaveOutlivedUuid(createdAt)) {
    const copy = await findSentCopy(feishu, address, { createdAt, marker, texts: [text, masked] })
    if (copy && copy.message_id !== previous?.messageId) {
      const found = { messageId: copy.message_id, isCard: copy.type === 'interactive' }
      if (!found.isCard || !isRevisable(notice) || (await edit(found.messageId))) return found
    }
  }

  const deliver = (form: Form, name: string) =>
    post(api, address, form, `${key} ${name} ${previous?.messageId}`)
  const cardId = await unlessRefused(deliver(card, 'card'), 'format', 'content')
  if (cardId) {
    // An earlier attempt may have succeeded, with an older text.
    if (!firstAttempt && isRevisable(notice)) await edit(cardId)
    return { messageId: cardId, isCard: true }
  }
  try {
    const textId = await unlessRefused(deliver(text, 'text'), 'content')
    return { messageId: textId ?? (await deliver(masked, 'masked')), isCard: false }
  } catch (error) {
    if (isRefusal(error, 'format', 'content')) await deliver(minimal, 'least')
    throw error
  }
}

/** A failed reaction is not retried, because the Thread's answers would wait behind it. */
async function react(api: Writer, { messageId }: Address): Promise<void> {
  const data = { reaction_type: { emoji_type: 'OnIt' } }
  try {
    await api.request('POST', `/im/v1/messages/${messageId}/reactions`, { data })
  } catch (error) {
    if (isRefusal(error, 'setup', 'quota', 'chat')) throw error
  }
}

async function repositoriesOf(feishu: Feishu, policy: Policy, address: Address): Promise<string[]> {
  const { chatId, directWith } = address
  if (directWith) return (await accessOf(feishu, policy, address, directWith)).repositories
  return feishuPolicy(policy).chats[chatId]?.repositories ?? []
}

/** Replies to the message or, if that is gone, to the root of its Thread. It never starts a new Thread. */
async function post(api: Writer, address: Address, form: Form, key: string): Promise<string> {
  const { chatId, messageId, rootId, inTopic } = address
  // Feishu drops a message whose uuid it has seen within the last hour.
  const uuid = createHash('sha256').update(key).digest('hex').slice(0, 40)
  const call = async (path: string, fields: object, params = {}) =>
    sent.parse(await api.request('POST', path, { params, data: { ...form, uuid, ...fields } })).data
      .message_id
  if (!messageId)
    return call('/im/v1/messages', { receive_id: chatId }, { receive_id_type: 'chat_id' })

  async function replyTo(target: string) {
    const path = `/im/v1/messages/${target}/reply`
    return (
      (await unlessRefused(call(path, { reply_in_thread: inTopic }), 'thread')) ?? call(path, {})
    )
  }
  if (!rootId || rootId === messageId) return replyTo(messageId)
  return (await unlessRefused(replyTo(messageId), 'gone')) ?? replyTo(rootId)
}
