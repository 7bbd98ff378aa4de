// Requests that are made through the API, and the local repositories that are uploaded for them.
import {
  ApiError,
  MAX_UPLOAD_BYTES,
  type askRoutes,
  type AskView,
  type uploadRoutes,
} from '@remit/api'
import {
  bilingual,
  describeError,
  isUpload,
  outageOf,
  parseLocalSettings,
  renderNotice,
  repeatsHosts,
} from '@remit/core'
import { askAddress, askMessage, askThread, MENTION } from '@remit/local'
import {
  currentPolicy,
  discardUpload,
  findTicket,
  findUpload,
  latestPublicationIn,
  listNotices,
  policyWithSettings,
  reasonOf,
  saveUpload,
  subscriptionsOf,
  triggersInThread,
} from '@remit/store'
import { hasRole, maySee } from './access.ts'
import {
  identifyCall,
  isFromPanel,
  isRepeat,
  sendThroughGate,
  type Call,
  type Handlers,
} from './calls.ts'

export const askHandlers: Handlers<typeof askRoutes> = {
  async 'POST /asks'(
    call,
    { body: { repository, request, profile = null, base, idempotencyKey } },
  ) {
    const { store } = call
    authoriseUse(call, repository)
    const { policy } = await currentPolicy(store)
    if (!(await policyWithSettings(store, policy, repository))) {
      throw new ApiError(
        404,
        bilingual(
          `The Policy does not name ${repository}. An admin can add it there.`,
          `策略中没有 ${repository}。管理员可以在策略中添加。`,
        ),
      )
    }
    if (profile !== null && !Object.hasOwn(policy.profiles, profile)) {
      const known = Object.keys(policy.profiles).join(', ')
      throw new ApiError(
        422,
        bilingual(
          `The Policy has no Profile ${profile}. It has: ${known}.`,
          `策略中没有档位 ${profile}。现有的是：${known}。`,
        ),
      )
    }
    if (base !== undefined && isUpload(repository)) {
      throw new ApiError(422, 'A local repository takes no base. Check that branch out instead.')
    }
    const content = [repository, request, profile, ...(base === undefined ? [] : [base])]
    const apiCall = identifyCall(call, idempotencyKey, content)
    const ask = apiCall.id.slice(0, 12)
    await sendThroughGate(store, askMessage(apiCall, { ask, repository, profile, base }, request))
    return viewAsk(call, ask)
  },

  'GET /asks/:id': (call, { params }) => viewAsk(call, params.id),

  async 'POST /asks/:id/messages'(call, { params, body }) {
    await sayInAsk(call, params.id, body.text, body.idempotencyKey)
    return viewAsk(call, params.id)
  },
}

export async function sayInAsk(call: Call, id: string, text: string, idempotencyKey?: string) {
  const { address, decisions } = await readAsk(call, id)
  authoriseUse(call, address.repository)
  const apiCall = identifyCall(call, idempotencyKey, text)
  const isOver = isUpload(address.repository) && !(await findUpload(call.store, address.repository))
  if (isOver && !(await isRepeat(call.store, apiCall))) {
    throw new ApiError(
      409,
      bilingual(`Request ${id} is over. Ask afresh.`, `需求 ${id} 已结束，请重新发起。`),
    )
  }
  // Once there is a Ticket, the judge picks the Profile: a handed-back follow-up may need a wider one.
  const profile = decisions.some((decision) => decision?.ticketId) ? null : address.profile
  await sendThroughGate(call.store, askMessage(apiCall, { ...address, profile, base: null }, text))
}

async function readAsk({ store, caller }: Call, id: string) {
  const rows = await triggersInThread(store, askThread(id))
  const address = askAddress.safeParse(rows[0]?.trigger.place.address).data
  if (!address || !maySee(caller, address.repository)) {
    throw new ApiError(404, bilingual(`There is no request ${id}.`, `没有需求 ${id}。`))
  }
  return { address, decisions: rows.map(({ decision }) => decision) }
}

async function viewAsk(call: Call, id: string): Promise<AskView> {
  const { address, decisions } = await readAsk(call, id)
  const rows = await listNotices(call.store, askThread(id))
  const ticketId = decisions.findLast((decision) => decision?.ticketId)?.ticketId ?? null
  const ticket = ticketId === null ? undefined : await findTicket(call.store, ticketId)
  const live = await subscriptionsOf(call.store, askThread(id))
  const last = decisions.at(-1)
  const mention = isFromPanel(call.request) ? MENTION : `remit ask --resume ${id}`
  const isLocal = isUpload(address.repository)
  const options = { mention, isLocal, sanitize: (text: string) => text }
  const said = rows.map(({ notice }) => notice)
  return {
    id,
    repository: address.repository,
    isUpload: isLocal,
    deciding: decisions.some((decision) => !decision || decision.outcome === 'judging'),
    outcome: last?.outcome ?? null,
    reason: last ? reasonOf(last)[call.language] : null,
    ticketId,
    outage: decisions.find((it) => it?.outage)?.outage ?? (ticket && outageOf(ticket.status)),
    ticketIds: live.map(({ ticketId }) => ticketId),
    notices: rows.flatMap(({ id, notice, language }, index) =>
      notice.type === 'acknowledged' ||
      notice.type === 'status' ||
      (isLocal && repeatsHosts(notice, said.slice(0, index)))
        ? []
        : [{ id, type: notice.type, text: renderNotice(notice, { ...options, language }) }],
    ),
  }
}

function authoriseUse({ caller }: Call, repository: string): void {
  if (isUpload(repository) && !hasRole(caller, 'admin')) {
    throw new ApiError(403, 'Only an admin may use a repository that the Policy does not name.')
  }
}

export const uploadHandlers: Handlers<typeof uploadRoutes> = {
  async 'POST /uploads'({ store }, { body }) {
    const { name, prepare, verify, settings, pack: encoded, ...rest } = body
    const commands = { ...settings, ...(prepare && { prepare }), ...(verify && { verify }) }
    try {
      parseLocalSettings(commands)
    } catch (error) {
      throw new ApiError(422, describeError(error))
    }
    const pack = Buffer.from(encoded, 'base64')
    if (pack.toString('latin1', 0, 4) !== 'PACK') throw new ApiError(400, 'That is not a git pack.')
    if (pack.length > MAX_UPLOAD_BYTES) {
      throw new ApiError(413, `An upload may have ${MAX_UPLOAD_BYTES} bytes at most.`)
    }
    const upload = { ...rest, pack, commands }
    return { repository: await store.transaction((tx) => saveUpload(tx, name, upload)) }
  },

  async 'GET /uploads/:repository'(call, { params: { repository } }) {
    const { head, base } = await getUpload(call, repository)
    const latest = await latestPublicationIn(call.store, repository)
    const result = latest ? { ...latest, bundle: Buffer.from(latest.bundle).toString('hex') } : null
    return { head, base, result }
  },

  async 'DELETE /uploads/:repository'(call, { params: { repository } }) {
    await getUpload(call, repository)
    await call.store.transaction((tx) => discardUpload(tx, repository))
    return { message: `${repository} is discarded.`, ticketId: null }
  },
}

async function getUpload({ store }: Call, repository: string) {
  const upload = await findUpload(store, repository)
  if (!upload) throw new ApiError(404, `${repository} has been discarded, or was never uploaded.`)
  return upload
}
