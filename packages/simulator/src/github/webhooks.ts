import { createHmac, randomBytes, randomUUID } from 'node:crypto'
import { checkWebhook } from './schemas/check.ts'

/** GitHub gives up on a delivery after this long. */
const TIMEOUT_MS = 10_000

export interface Delivery {
  /** The GUID, which a redelivery keeps. */
  id: string
  event: string
  action: string | undefined
  headers: Record<string, string>
  body: string
  /** The receiver's answer; 0 when there is none, as when nothing listens. */
  status: number
  /** Sends the same bytes again, as a new entry in the log. Nothing else ever retries. */
  redeliver(): Promise<Delivery>
}

export interface Webhooks {
  secret: string
  url: string | undefined
  /** An App's webhooks name the installation; a repository's own do not. */
  fromApp: boolean
  deliveries: Delivery[]
  /** Returns at once; the delivery's `status` is filled in when it is answered. */
  send(event: string, action: string | undefined, payload: object): Delivery
  /** Resolves when every delivery sent so far has been answered or has failed. */
  answered(): Promise<void>
  close(): void
}

export function makeWebhooks(violations: string[]): Webhooks {
  const closing = new AbortController()
  const inFlight = new Set<Promise<void>>()

  async function post(url: string, delivery: Delivery) {
    const response = await fetch(url, {
      method: 'POST',
      headers: delivery.headers,
      body: delivery.body,
      redirect: 'manual',
      signal: AbortSignal.any([closing.signal, AbortSignal.timeout(TIMEOUT_MS)]),
    })
    delivery.status = response.status
    await response.body?.cancel()
  }

  function attempt(content: Omit<Delivery, 'status' | 'redeliver'>): Delivery {
    const delivery: Delivery = {
      ...content,
      status: 0,
      async redeliver() {
        const again = attempt(content)
        await webhooks.answered()
        return again
      },
    }
    webhooks.deliveries.push(delivery)
    if (webhooks.url) {
      const posted: Promise<void> = post(webhooks.url, delivery)
        // A failure shows as status 0.
        .catch(() => {})
        .finally(() => inFlight.delete(posted))
      inFlight.add(posted)
    }
    return delivery
  }

  const webhooks: Webhooks = {
    secret: randomBytes(20).toString('hex'),
    url: undefined,
    fromApp: true,
    deliveries: [],
    send(event, action, payload) {
      const id = randomUUID()
      const body = JSON.stringify(payload)
      violations.push(...checkWebhook(action ? `${event}.${action}` : event, JSON.parse(body)))
      const signature = createHmac('sha256', webhooks.secret).update(body).digest('hex')
      const headers = {
        'content-type': 'application/json',
        'user-agent': 'GitHub-Hookshot/stand-in',
        'x-github-event': event,
        'x-github-delivery': id,
        'x-github-hook-id': '1',
        'x-hub-signature-256': `sha256=${signature}`,
      }
      return attempt({ id, event, action, headers, body })
    },
    async answered() {
      await Promise.all(inFlight)
    },
    close: () => closing.abort(),
  }
  return webhooks
}
