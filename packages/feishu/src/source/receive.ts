import { createDecipheriv, createHash, timingSafeEqual } from 'node:crypto'
import { setTimeout } from 'node:timers/promises'
import type { Json, Trigger, WebhookRequest, WebhookResult } from '@remit/core'
import { z } from 'zod'
import { parseJson } from '../api/make-api.ts'
import { EVENT_READERS, type EventReader } from '../triggers/read-event.ts'
import type { Feishu } from './feishu.ts'

/** Of the three seconds that an answer may take. After it, a message is stored by itself. */
const HISTORY_PATIENCE_MS = 2000

const inChat = z.object({ message: z.object({ chat_id: z.string() }) })

const urlCheck = z.object({
  type: z.literal('url_verification'),
  challenge: z.string(),
  token: z.string(),
})

const delivery = z.object({
  header: z.object({
    event_id: z.string(),
    event_type: z.string(),
    token: z.string(),
    app_id: z.string(),
  }),
  event: z.record(z.string(), z.unknown()),
})

const result = (status: number, body: Json): WebhookResult => ({ status, body, triggers: [] })

/** The same for every failure, or a forger could learn from it where decryption went wrong. */
const REFUSED = result(401, { message: 'The delivery is not from Feishu.' })

const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest()

const isSame = (a: string, b: string) => timingSafeEqual(sha256(a), sha256(b))

/** Null if it cannot be decrypted with this key. */
export function decrypt(base64: string, encryptKey: string): string | null {
  const bytes = Buffer.from(base64, 'base64')
  try {
    const decipher = createDecipheriv('aes-256-cbc', sha256(encryptKey), bytes.subarray(0, 16))
    return Buffer.concat([decipher.update(bytes.subarray(16)), decipher.final()]).toString()
  } catch {
    return null
  }
}

function isSigned({ headers, body }: WebhookRequest, encryptKey: string): boolean {
  const header = (name: string) => String(headers[`x-lark-${name}`] ?? '')
  const prefix = Buffer.from(header('request-timestamp') + header('request-nonce') + encryptKey)
  return isSame(header('signature'), sha256(Buffer.concat([prefix, body])).toString('hex'))
}

/** There is no check of freshness: a replay has the id of a stored Trigger, and so does nothing. */
export async function receive(feishu: Feishu, request: WebhookRequest): Promise<WebhookResult> {
  const { webhook, appId } = feishu.settings
  if (!webhook) return result(404, { message: 'Set REMIT_FEISHU_ENCRYPT_KEY to take webhooks.' })
  const sealed = z
    .object({ encrypt: z.string() })
    .safeParse(parseJson(request.body.toString())).data
  const payload = parseJson(decrypt(sealed?.encrypt ?? '', webhook.encryptKey) ?? '')

  // Feishu does not sign the URL check.
  const check = urlCheck.safeParse(payload).data
  if (check && isSame(check.token, webhook.verificationToken))
    return result(200, { challenge: check.challenge })
  if (!isSigned(request, webhook.encryptKey)) return REFUSED
  const { header, event } = delivery.safeParse(payload).data ?? {}
  if (header?.app_id !== appId || !isSame(header.token, webhook.verificationToken)) return REFUSED

  const read = new Map(Object.entries(EVENT_READERS)).get(header.event_type)
  if (!read) return result(200, {})
  try {
    const { triggers, answer } = await readInOrder(feishu, read, { ...header, ...event })
    return { status: 200, body: answer, triggers }
  } catch (error) {
    if (error instanceof z.ZodError) return result(400, { message: z.prettifyError(error) })
    throw error
  }
}

/**
 * An event's Trigger, behind any messages that were missed before it. Reading can take a while, so
 * a chat's messages resolve in the order in which they came. Clicks and recalls wait for nothing.
 */
export async function readInOrder(feishu: Feishu, read: EventReader, event: unknown) {
  const reading = read(feishu, event).then(async ({ trigger, answer }) => ({
    triggers: [...(await missedBefore(feishu, trigger)), trigger],
    answer,
  }))
  const chatId = inChat.safeParse(event).data?.message.chat_id
  if (chatId === undefined) return reading

  const turn = Promise.allSettled([feishu.reading.get(chatId), reading]).then(() => {
    if (feishu.reading.get(chatId) === turn) feishu.reading.delete(chatId)
  })
  feishu.reading.set(chatId, turn)
  await turn
  return reading
}

async function missedBefore(feishu: Feishu, trigger: Trigger): Promise<Trigger[]> {
  if (!feishu.missedBefore || trigger.body.kind !== 'message') return []
  return Promise.race([
    feishu.missedBefore(trigger).catch(() => []),
    setTimeout(HISTORY_PATIENCE_MS, [], { ref: false }),
  ])
}
