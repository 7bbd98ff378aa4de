import { randomBytes } from 'node:crypto'
import { describeError } from '@remit/core'
import Fastify from 'fastify'
import { z } from 'zod'
import { connect } from '../api/connect.ts'
import { DEFAULT_API_URL } from '../api/make-api.ts'
import { parser } from '../markdown/parser.ts'
import { FOR_CI, NEEDED } from './permissions.ts'

/** GitHub allows the whole flow one hour. */
const DEADLINE_MS = 60 * 60_000

const EVENTS = [
  'issues',
  'issue_comment',
  'pull_request',
  'pull_request_review',
  'pull_request_review_comment',
  'push',
  'check_run',
  'status',
]

export interface AppOrder {
  apiUrl?: string
  /** Who is to own the App. By default, whoever is signed in to GitHub. */
  organisation?: string
  homepage: string
  /** Without one, the App has no webhook. */
  webhookUrl?: string
  /** Hears the address of the page, on this machine, that the person must open. */
  onReady(url: string): void
}

const created = z
  .object({
    id: z.int(),
    pem: z.string(),
    webhook_secret: z.string().nullish(),
    html_url: z.url(),
  })
  .transform((app) => ({
    appId: String(app.id),
    privateKey: app.pem,
    webhookSecret: app.webhook_secret ?? undefined,
    installUrl: `${app.html_url}/installations/new`,
  }))

const callback = z.object({ code: z.string().regex(/^[\w-]+$/), state: z.string() })

const webUrlOf = (apiUrl: string) =>
  apiUrl.endsWith('/api/v3') ? apiUrl.slice(0, -'/api/v3'.length) : apiUrl.replace('//api.', '//')

/** GitHub's manifest flow: the person's browser takes a manifest there, and brings a code back. */
export async function createApp(order: AppOrder): Promise<z.output<typeof created>> {
  const { apiUrl = DEFAULT_API_URL, organisation, homepage, webhookUrl } = order
  const state = randomBytes(24).toString('hex')
  // The page gives the state away, so its own address must be as hard to guess.
  const pagePath = `/${randomBytes(12).toString('hex')}`
  const result = Promise.withResolvers<z.output<typeof created>>()
  await using server = Fastify({ forceCloseConnections: true })

  server.get(pagePath, ({ host }, reply) => {
    const owner = organisation ? `/organizations/${encodeURIComponent(organisation)}` : ''
    const manifest = {
      name: `Remit ${organisation?.slice(0, 20) ?? randomBytes(2).toString('hex')}`,
      url: homepage,
      redirect_url: `http://${host}/created`,
      public: false,
      default_permissions: { ...NEEDED, ...FOR_CI },
      ...(webhookUrl && { hook_attributes: { url: webhookUrl }, default_events: EVENTS }),
    }
    const action = `${webUrlOf(apiUrl)}${owner}/settings/apps/new?state=${state}`
    return reply.type('text/html; charset=utf-8').send(formPage(action, manifest))
  })

  server.get('/created', async ({ query }, reply) => {
    const answer = callback.safeParse(query).data
    if (answer?.state !== state) {
      return reply.code(400).send('This answer is not for the set-up that is under way.')
    }
    const converting = connect(apiUrl, { 404: 'The code has expired. Run `remit init` again.' })(
      'POST /app-manifests/{code}/conversions',
      { code: answer.code },
    ).then(({ data }) => created.parse(data))
    reply.raw.on('close', () => result.resolve(converting))
    return converting.then(
      ({ installUrl }) => reply.redirect(installUrl),
      (error: unknown) => reply.code(502).send(describeError(error)),
    )
  })

  order.onReady(`${await server.listen({ host: '127.0.0.1', port: 0 })}${pagePath}`)
  using _deadline = setTimeout(
    () => result.reject(new Error('No App was made within an hour. Run `remit init` again.')),
    DEADLINE_MS,
  )
  return await result.promise
}

function formPage(action: string, manifest: object): string {
  const { escapeHtml } = parser.utils
  return `<!doctype html>
<html lang="en">
<title>Remit</title>
<form method="post" action="${escapeHtml(action)}">
  <input type="hidden" name="manifest" value="${escapeHtml(JSON.stringify(manifest))}">
  <button>Continue to GitHub</button>
</form>
<script>document.forms[0].submit()</script>
</html>`
}
