import { randomBytes } from 'node:crypto'
import type { FastifyInstance } from 'fastify'
import { z } from 'zod'
import { ApiError } from './api-error.ts'
import { appKey } from './authenticate.ts'
import { appJson } from './json/accounts.ts'
import { checkResponse } from './schemas/check.ts'
import type { State } from './state.ts'

/** It takes no credentials, unlike the other operations. */
export const CONVERSION_ROUTE = 'POST /app-manifests/{code}/conversions'

const manifestSchema = z.strictObject({
  name: z.string().max(34).optional(),
  url: z.url(),
  redirect_url: z.url(),
  public: z.boolean().optional(),
  hook_attributes: z.strictObject({ url: z.url(), active: z.boolean().optional() }).optional(),
  default_permissions: z.record(z.string(), z.enum(['read', 'write'])).optional(),
  default_events: z.array(z.string()).optional(),
})

type Manifest = z.output<typeof manifestSchema> & { organisation?: string }
type Form = { Params: { org?: string }; Querystring: { state?: string }; Body: string }

/** Agrees to every manifest, and hands out the stand-in's one App. Returns those that it got. */
export function serveManifestFlow(server: FastifyInstance, state: State): Manifest[] {
  const manifests: Manifest[] = []
  const codes = new Map<string, Manifest>()

  void server.register(async (scope) => {
    scope.removeAllContentTypeParsers()
    scope.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, done) =>
      done(null, body),
    )

    for (const path of ['/settings/apps/new', '/organizations/:org/settings/apps/new']) {
      scope.post<Form>(path, ({ params, query, body }, reply) => {
        const sent: unknown = JSON.parse(new URLSearchParams(body).get('manifest') ?? '')
        const manifest = { ...manifestSchema.parse(sent), organisation: params.org }
        const code = randomBytes(20).toString('hex')
        manifests.push(manifest)
        codes.set(code, manifest)
        const back = new URLSearchParams({ code, ...query })
        return reply.redirect(`${manifest.redirect_url}?${back.toString()}`)
      })
    }

    scope.post<{ Params: { code: string } }>(
      '/app-manifests/:code/conversions',
      ({ params: { code } }, reply) => {
        const manifest = codes.get(code)
        if (!codes.delete(code)) return reply.code(404).send(new ApiError(404, 'Not Found').body)
        const app = {
          ...appJson(state),
          client_secret: randomBytes(20).toString('hex'),
          webhook_secret: manifest?.hook_attributes ? state.webhooks.secret : null,
          pem: appKey().export({ type: 'pkcs1', format: 'pem' }),
        }
        state.violations.push(...checkResponse(CONVERSION_ROUTE, 201, app))
        return reply.code(201).send(app)
      },
    )
  })
  return manifests
}
