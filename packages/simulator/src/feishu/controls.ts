import { z } from 'zod'
import { readCard } from './card.ts'
import { messageEvent } from './json.ts'
import {
  addMessage,
  ALL_MESSAGES_SCOPE,
  APP,
  BOT,
  newId,
  openIdOf,
  person,
  type Author,
  type ChatState,
  type Draft,
  type MessageState,
  type Position,
  type State,
} from './state.ts'

/** Delivers an event. Resolves to the app's answer, or to null if it gave none in time. */
export type Emit = (type: string, event: object) => Promise<unknown>

/** Text, in which `@Remit` and `@name` become mentions, or any other kind of message. */
export type Content = string | Draft

export interface ChatMessage {
  id: string
  author: string
  /** These follow later edits. */
  readonly type: string
  readonly text: string
  readonly title: string | undefined
  readonly buttons: string[]
  readonly edits: number
  readonly isRecalled: boolean
  readonly reactions: string[]
  /** What follows it in its reply tree or topic. */
  readonly replies: ChatMessage[]
  /** Joins its topic if it has one, and otherwise quotes it. `inThread` opens a topic. */
  reply(user: string, content: Content, options?: Omit<Position, 'parent'>): Promise<ChatMessage>
  /** The button as it is now, to be clicked then or later. `typed` fills the card's input. */
  button(label: string): (user: string, typed?: string) => Promise<unknown>
  recall(): Promise<unknown>
  /** Sends its event again, under a new event id. */
  redeliver(): Promise<unknown>
}

export function image(bytes: Buffer): Draft {
  const key = newId('img')
  return { type: 'image', content: { image_key: key }, files: { [key]: bytes } }
}

export function file(name: string, bytes: Buffer): Draft {
  const key = newId('file')
  return { type: 'file', content: { file_key: key, file_name: name }, files: { [key]: bytes } }
}

export const card = (title: string, markdown: string): Draft => ({
  type: 'interactive',
  content: {
    schema: '2.0',
    header: { title: { tag: 'plain_text', content: title } },
    body: { elements: [{ tag: 'markdown', content: markdown }] },
  },
})

function textDraft(typed: string): Draft {
  const mentions: NonNullable<Draft['mentions']> = []
  const text = typed.replaceAll(/(?<!\w)@([a-z]\w*)/gi, (_match, name: string) => {
    if (name === 'all') return '@_all'
    const key = `@_user_${mentions.length + 1}`
    mentions.push({ key, name, id: name === APP.name ? APP.openId : openIdOf(name) })
    return key
  })
  return { type: 'text', content: { text }, mentions: mentions.length > 0 ? mentions : undefined }
}

export type Chat = ReturnType<typeof chatControls>

export function chatControls(state: State, chat: ChatState, emit: Emit) {
  const all = () => [...state.messages.values()].filter((message) => message.chat === chat)

  function member(name: string): Author {
    const found = chat.members.get(name)
    if (!found) throw new Error(`${name} is not in this chat.`)
    return found
  }

  async function say(author: Author, content: Content, position?: Position) {
    const draft = typeof content === 'string' ? textDraft(content) : content
    const message = addMessage(state, chat, author, draft, position)
    const isHeard =
      chat.mode === 'p2p' ||
      state.scopes.has(ALL_MESSAGES_SCOPE) ||
      draft.mentions?.some(({ id }) => id === APP.openId)
    if (author.type === 'user' && isHeard) await controlsOf(message).redeliver()
    return controlsOf(message)
  }

  function controlsOf(message: MessageState): ChatMessage {
    const { id, author, type } = message
    const ownCard = () =>
      author === BOT && type === 'interactive' ? readCard(message.content) : null
    return {
      id,
      author: author.name,
      type,
      reactions: message.reactions,
      get text() {
        return (
          ownCard()?.text ??
          z.object({ text: z.string() }).safeParse(message.content).data?.text ??
          ''
        )
      },
      get title() {
        return ownCard()?.title
      },
      get buttons() {
        return ownCard()?.buttons.map(({ text }) => text.content) ?? []
      },
      get edits() {
        return message.edits
      },
      get isRecalled() {
        return message.recalled
      },
      get replies() {
        const later = all().slice(all().indexOf(message) + 1)
        return later.filter(({ rootId }) => rootId === (message.rootId ?? id)).map(controlsOf)
      },
      reply: (user, content, options) =>
        say(member(user), content, { ...options, parent: message }),
      button(label) {
        const { buttons = [], input = '' } = ownCard() ?? {}
        const button = buttons.find(({ text }) => text.content === label)
        if (!button) throw new Error(`The message has no button "${label}".`)
        return (user, typed = '') =>
          emit('card.action.trigger', {
            operator: { open_id: member(user).id, tenant_key: member(user).tenant },
            token: newId('c'),
            action: {
              tag: 'button',
              name: button.name,
              // Some clients leave out the value of a form's submit button.
              value: button.form_action_type ? undefined : button.behaviors[0].value,
              form_value: button.form_action_type && { [input]: typed },
            },
            context: { open_message_id: id, open_chat_id: chat.id },
          })
      },
      recall() {
        message.recalled = true
        const event = { message_id: id, chat_id: chat.id, recall_time: String(Date.now()) }
        return emit('im.message.recalled_v1', { ...event, recall_type: 'message_owner' })
      },
      redeliver: () => emit('im.message.receive_v1', messageEvent(message)),
    }
  }

  return {
    id: chat.id,
    get messages() {
      return all().map(controlsOf)
    },
    say: (user: string, content: Content, { createdAt }: Pick<Position, 'createdAt'> = {}) =>
      say(member(user), content, { createdAt }),
    /** Another bot's card, of which no event tells. */
    alert: (title: string, text: string) =>
      say(
        { name: 'Alerts', id: 'cli_fedcba9876543210', type: 'app', tenant: APP.tenant },
        card(title, text),
      ),
    forward: (user: string, messages: ChatMessage[]) =>
      say(member(user), {
        type: 'merge_forward',
        content: null,
        forwarded: messages.flatMap(({ id }) => state.messages.get(id) ?? []),
      }),
    join: (user: string) => void chat.members.set(user, person(user)),
    leave: (user: string) => void chat.members.delete(user),
  }
}
