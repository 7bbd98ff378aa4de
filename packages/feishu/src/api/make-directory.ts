import { makeCache } from '@remit/core'
import { z } from 'zod'
import type { Api } from './make-api.ts'

const ROSTER_MS = 60_000
const SCOPES_MS = 10 * 60_000
const GRANTED = 1

/** Without it the app is shown only the group messages that mention it, and no group's history. */
export const ALL_MESSAGES_SCOPE = 'im:message.group_msg'

const botInfo = z.object({ bot: z.object({ open_id: z.string(), app_name: z.string() }) })
const tenantInfo = z.object({ data: z.object({ tenant: z.object({ tenant_key: z.string() }) }) })
const scopeList = z.object({
  data: z.object({
    scopes: z.array(z.object({ scope_name: z.string(), grant_status: z.number() })),
  }),
})
const member = z.object({
  member_id: z.string(),
  name: z.string().optional(),
  tenant_key: z.string().optional(),
})

export type Directory = ReturnType<typeof makeDirectory>

/** Who the bot is, what it may see, and who is in its chats. */
export function makeDirectory(api: Api) {
  const names = new Map<string, string>()
  const rosters = makeCache<Map<string, string | undefined>>(() => ROSTER_MS)

  function kept<Value>(ms: number, path: string, schema: z.ZodType<Value>) {
    const cache = makeCache<Value>(() => ms)
    return () => cache.get(path, async () => schema.parse(await api.request('GET', path)))
  }
  const bot = kept(Infinity, '/bot/v3/info', botInfo)
  const tenant = kept(Infinity, '/tenant/v2/tenant/query', tenantInfo)
  const scopes = kept(SCOPES_MS, '/application/v6/scopes', scopeList)

  /** Each member's tenant, by open id. */
  function roster(chatId: string, { fresh = false } = {}) {
    if (fresh) rosters.forget(chatId)
    return rosters.get(chatId, async () => {
      const params = { member_id_type: 'open_id', page_size: 100 }
      const members = await Array.fromAsync(
        api.list(`/im/v1/chats/${chatId}/members`, params, member),
      )
      for (const { member_id, name } of members) if (name) names.set(member_id, name)
      return new Map(members.map(({ member_id, tenant_key }) => [member_id, tenant_key]))
    })
  }

  const grantedScopes = async () =>
    (await scopes()).data.scopes
      .filter(({ grant_status }) => grant_status === GRANTED)
      .map(({ scope_name }) => scope_name)

  return {
    roster,
    grantedScopes,
    bot: async () => bot().then(({ bot }) => ({ id: bot.open_id, name: bot.app_name })),
    tenant: async () => (await tenant()).data.tenant.tenant_key,
    hearsEverything: async () => (await grantedScopes()).includes(ALL_MESSAGES_SCOPE),
    /** Events carry no names, so only those seen in a roster are known. */
    nameOf: (openId: string) => names.get(openId),
  }
}
