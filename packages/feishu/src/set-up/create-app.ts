import type { registerApp } from '@larksuiteoapi/node-sdk'
import { describeError } from '@remit/core'
import { z } from 'zod'
import { ALL_MESSAGES_SCOPE } from '../api/make-directory.ts'
import { NEEDED_SCOPES } from './scopes.ts'

export type RegisterApp = typeof registerApp

/** The SDK rejects with a plain object. */
const refusal = z.object({ code: z.string(), description: z.string() })

/** Makes an app in the tenant of whoever scans a QR code of the address that `onReady` hears. */
export async function createApp(register: RegisterApp, onReady: (url: string) => void) {
  const app = await register({
    onQRCodeReady: ({ url }) => onReady(url),
    createOnly: true,
    appPreset: { name: 'Remit', desc: 'Turns requests into pull requests.' },
    addons: {
      preset: false,
      scopes: { tenant: [...NEEDED_SCOPES, ALL_MESSAGES_SCOPE] },
      events: { items: { tenant: ['im.message.receive_v1', 'im.message.recalled_v1'] } },
      callbacks: { items: ['card.action.trigger'] },
    },
  }).catch((error: unknown) => {
    const refused = refusal.safeParse(error).data
    const why = refused ? `${refused.description} (${refused.code})` : describeError(error)
    throw new Error(`No Feishu app was made: ${why}. Try again, or give an app's id and secret.`)
  })
  return {
    appId: app.client_id,
    appSecret: app.client_secret,
    brand: app.user_info?.tenant_brand ?? 'feishu',
  }
}
