import { createCipheriv, createHash, randomBytes } from 'node:crypto'

/** A delivery as Feishu makes it under an Encrypt Key. The URL check alone is unsigned. */
export function seal(payload: object, encryptKey: string) {
  const iv = randomBytes(16)
  const cipher = createCipheriv('aes-256-cbc', createHash('sha256').update(encryptKey).digest(), iv)
  const encrypted = Buffer.concat([iv, cipher.update(JSON.stringify(payload)), cipher.final()])
  // The space catches a receiver that checks the signature against re-serialised JSON.
  const body = `{"encrypt": "${encrypted.toString('base64')}"}`
  const timestamp = String(Math.floor(Date.now() / 1000))
  const nonce = randomBytes(8).toString('hex')
  const signed = {
    'x-lark-request-timestamp': timestamp,
    'x-lark-request-nonce': nonce,
    'x-lark-signature': createHash('sha256')
      .update(timestamp + nonce + encryptKey + body)
      .digest('hex'),
  }
  return {
    body,
    headers: { 'content-type': 'application/json', ...('challenge' in payload ? {} : signed) },
  }
}

export async function postWebhook(
  url: string,
  payload: object,
  encryptKey: string,
  signal: AbortSignal,
) {
  const response = await fetch(url, { method: 'POST', signal, ...seal(payload, encryptKey) })
  if (response.status !== 200) throw new Error(`The webhook answered ${response.status}.`)
  return response.json()
}
