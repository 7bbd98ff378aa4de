import Fastify from 'fastify'
import { chatControls, type Emit } from './controls.ts'
import { createDocument, type DocumentOptions } from './documents.ts'
import { serveLongConnection } from './long-connection.ts'
import { serveApi } from './serve-api.ts'
import {
  ALL_MESSAGES_SCOPE,
  APP,
  newId,
  openIdOf,
  person,
  type Author,
  type ChatState,
  type State,
} from './state.ts'
import { postWebhook, seal } from './webhook.ts'

const ANSWER_WITHIN_MS = 3000

const SCOPES = [
  'im:message.p2p_msg:readonly',
  'im:message.group_at_msg:readonly',
  'im:message:send_as_bot',
  'im:message.reactions:write_only',
  'im:message:readonly',
  'im:chat.members:read',
  'tenant:tenant:readonly',
  'application:application:self_manage',
  ALL_MESSAGES_SCOPE,
  'docx:document:readonly',
  'sheets:spreadsheet:readonly',
  'wiki:wiki:readonly',
  'docs:document.media:download',
  'drive:drive.metadata:readonly',
  'docs:permission.setting:read',
  'docs:permission.member:retrieve',
]

export type Feishu = Awaited<ReturnType<typeof startFeishu>>

/** Serves a stateful Feishu on loopback: its REST API, the long connection, and sealed webhooks. */
export async function startFeishu({ pingSeconds = 120 } = {}) {
  const encryptKey = newId('key')
  const token = newId('verify')
  const state: State = {
    appSecret: newId('secret'),
    scopes: new Set(SCOPES),
    unavailable: new Set(),
    tokens: new Set(),
    chats: new Map(),
    messages: new Map(),
    sent: new Map(),
    documents: [],
  }
  const server = Fastify({ forceCloseConnections: true })
  const api = serveApi(server, state)
  const connection = serveLongConnection(server, state, pingSeconds)
  const url = await server.listen({ host: '127.0.0.1', port: 0 })
  let webhookUrl: string | undefined

  const emit: Emit = (type, event) => {
    const header = {
      event_id: newId('event'),
      event_type: type,
      create_time: String(Date.now()),
      token,
      app_id: APP.id,
      tenant_key: APP.tenant,
    }
    const envelope = { schema: '2.0', header, event }
    const signal = AbortSignal.timeout(ANSWER_WITHIN_MS)
    const answer = webhookUrl
      ? postWebhook(webhookUrl, envelope, encryptKey, signal)
      : connection.push(envelope, signal)
    return answer.catch(() => null)
  }

  function createChat(mode: ChatState['mode'], members: Author[]) {
    const byName = new Map(members.map((member) => [member.name, member]))
    const chat: ChatState = { id: newId('oc'), mode, members: byName, sentAt: [] }
    state.chats.set(chat.id, chat)
    return chatControls(state, chat, emit)
  }

  return {
    url,
    ...api,
    ...connection.controls,
    botId: APP.openId,
    openIdOf,
    /** What the app has been granted. Add to it or delete from it. */
    scopes: state.scopes,
    /** Add a name, and the app can no longer write to that person in a direct chat. */
    unavailable: state.unavailable,
    /** As after an hour, when a repeated `uuid` posts again. */
    expireUuids: () => state.sent.clear(),
    expireTokens: () => state.tokens.clear(),
    seal: (payload: object) => seal(payload, encryptKey),

    /** Remit's settings. */
    credentials: (transport: 'long-connection' | 'webhook'): Record<string, string> => ({
      REMIT_FEISHU_DOMAIN: url,
      REMIT_FEISHU_APP_ID: APP.id,
      REMIT_FEISHU_APP_SECRET: state.appSecret,
      ...(transport === 'webhook' && {
        REMIT_FEISHU_ENCRYPT_KEY: encryptKey,
        REMIT_FEISHU_VERIFICATION_TOKEN: token,
      }),
    }),

    /** Switches to webhooks, if the receiver passes the URL check. */
    async deliverTo(receiver: string) {
      const challenge = newId('challenge')
      const check = { type: 'url_verification', challenge, token }
      const answer = await postWebhook(
        receiver,
        check,
        encryptKey,
        AbortSignal.timeout(ANSWER_WITHIN_MS),
      )
      if (JSON.stringify(answer) !== JSON.stringify({ challenge })) {
        throw new Error('The receiver failed the URL check.')
      }
      webhookUrl = receiver
    },

    /** `outsiders` are members from another tenant. */
    createGroup: ({
      members,
      outsiders = [],
      topics,
    }: {
      members: string[]
      outsiders?: string[]
      topics?: boolean
    }) =>
      createChat(topics ? 'topic' : 'group', [
        ...members.map((name) => person(name)),
        ...outsiders.map((name) => person(name, 'tenant_other')),
      ]),

    createDocument: (options: DocumentOptions = {}) => createDocument(state, options),

    createDirectChat: (user: string) => createChat('p2p', [person(user)]),

    async close() {
      connection.controls.hangUp()
      await server.close()
    },
  }
}
