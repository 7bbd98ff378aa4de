import { createDecipheriv, createHash, timingSafeEqual } from 'node:crypto'
import type { Json, WebhookRequest, WebhookResult } from '@remit/core'
import { z } from 'zod'
import { parseJson } from '../api/make-api.ts'
import { EVENT_READERS } from '../triggers/read-event.ts'
import type { Feishu } from './feishu.ts'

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
    const { trigger, answer } = await read(feishu, { ...header, ...event })
    return { status: 200, body: answer, triggers: [trigger] }
  } catch (error) {
    if (error instanceof z.ZodError) return result(400, { message: z.prettifyError(error) })
    throw error
  }
}
