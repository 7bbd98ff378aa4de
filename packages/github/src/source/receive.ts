import { isUtf8 } from 'node:buffer'
import { Webhooks } from '@octokit/webhooks'
import type { Source, WebhookResult } from '@remit/core'
import { z } from 'zod'
import { eventTrigger } from '../triggers/event-trigger.ts'

const refuse = (status: number, error: string): WebhookResult => ({
  status,
  body: { error },
  triggers: [],
})

const keepLargeIntegers = (_key: string, value: unknown, context?: { source?: string }) =>
  typeof value === 'number' && !Number.isSafeInteger(value) && /^\d+$/.test(context?.source ?? '')
    ? BigInt(context?.source ?? value)
    : value

/** A reviver makes parsing several times slower, so it is used only where an id needs it. */
const parseJson = (text: string): unknown =>
  JSON.parse(text, /id"\s*:\s*\d{16}/.test(text) ? keepLargeIntegers : undefined)

function understand(event: string, json: string): WebhookResult {
  try {
    const trigger = eventTrigger(event, parseJson(json))
    const triggers = trigger ? [trigger] : []
    return { status: 202, body: { triggers: triggers.length }, triggers }
  } catch (error) {
    if (error instanceof SyntaxError) return refuse(400, 'The payload is not JSON.')
    if (!(error instanceof z.ZodError)) throw error
    return refuse(400, `The payload is not that of a GitHub event.\n${z.prettifyError(error)}`)
  }
}

export function makeReceive(secret: string | undefined): Source['receive'] {
  const webhooks = secret ? new Webhooks({ secret }) : null
  return async ({ headers, body }) => {
    if (!webhooks) {
      return refuse(401, "Set REMIT_GITHUB_WEBHOOK_SECRET to the webhook's secret.")
    }
    const { 'x-hub-signature-256': signature, 'x-github-event': event } = headers
    if (typeof signature !== 'string' || !signature) {
      return refuse(401, 'The delivery is not signed. Give the webhook a secret on GitHub.')
    }
    // The library verifies text. Only valid UTF-8 encodes back to the very bytes that were sent.
    if (body.length === 0 || !isUtf8(body)) return refuse(400, 'The body is not UTF-8 text.')
    const text = body.toString()
    if (!(await webhooks.verify(text, signature))) {
      return refuse(401, 'The signature does not match REMIT_GITHUB_WEBHOOK_SECRET.')
    }
    if (typeof event !== 'string') return refuse(400, 'The X-GitHub-Event header is missing.')
    const isForm = /^application\/x-www-form-urlencoded/i.test(String(headers['content-type']))
    return understand(event, isForm ? (new URLSearchParams(text).get('payload') ?? '') : text)
  }
}
