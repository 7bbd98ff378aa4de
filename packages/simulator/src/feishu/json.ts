import type { MessageState } from './state.ts'

const common = (message: MessageState) => ({
  message_id: message.id,
  root_id: message.rootId,
  parent_id: message.parentId,
  thread_id: message.threadId,
  chat_id: message.chat.id,
  create_time: String(message.createdAt),
})

/** As `im.message.receive_v1` has it. */
export const messageEvent = (message: MessageState) => ({
  sender: {
    sender_id: { open_id: message.author.id },
    sender_type: message.author.type,
    tenant_key: message.author.tenant,
  },
  message: {
    ...common(message),
    chat_type: message.chat.mode === 'p2p' ? 'p2p' : 'group',
    message_type: message.type,
    content: contentOf(message),
    mentions: message.mentions?.map(({ key, id, name }) => ({ key, id: { open_id: id }, name })),
  },
})

/** As the REST API has it. */
export const messageItem = (message: MessageState) => ({
  ...common(message),
  msg_type: message.type,
  deleted: message.recalled,
  sender: {
    id: message.author.id,
    id_type: message.author.type === 'user' ? 'open_id' : 'app_id',
    sender_type: message.author.type,
    tenant_key: message.author.tenant,
  },
  body: { content: message.recalled ? 'This message was recalled' : contentOf(message) },
  mentions: message.mentions?.map((mention) => ({ ...mention, id_type: 'open_id' })),
})

const contentOf = ({ forwarded, content }: MessageState) =>
  forwarded ? 'Merged and Forwarded Message' : JSON.stringify(content)
