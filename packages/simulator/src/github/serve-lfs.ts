import { createHash, randomUUID } from 'node:crypto'
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify'
import { z } from 'zod'
import { canRead, canWrite } from './access.ts'
import { ApiError } from './api-error.ts'
import { authenticateGit } from './authenticate.ts'
import type { Faults } from './faults.ts'
import type { LoggedRequest } from './serve-api.ts'
import type { RepositoryRecord, State } from './state.ts'

export const LFS_ROUTES = ['lfs batch', 'lfs download', 'lfs upload', 'lfs verify']

const MEDIA_TYPE = 'application/vnd.git-lfs+json'
/** The batch size of git-lfs, which is also the most that GitHub takes. */
const MAX_OBJECTS = 100

const pointer = z.object({ oid: z.string().regex(/^[\da-f]{64}$/), size: z.int().min(0) })
const batch = z.object({ operation: z.enum(['download', 'upload']), objects: z.array(pointer) })

type Request = FastifyRequest<{ Params: Record<string, string>; Body: Buffer | undefined }>

/**
 * A Git LFS server, after docs/api/batch.md and basic-transfers.md in git-lfs. As on GitHub, forks
 * share their parent's objects, and content is kept in a store that takes signed addresses.
 */
export function serveLfs(
  server: FastifyInstance,
  state: State,
  faults: Faults,
  requests: LoggedRequest[],
): void {
  /** Both are keyed by the root repository's id and the oid. An upload counts once it is verified. */
  const uploaded = new Map<string, Buffer>()
  const stored = new Map<string, Buffer>()
  /** What each signed address allows. */
  const signed = new Map<string, { key: string; route: string }>()

  function action(route: string, key: string) {
    const [signature, secret] = [randomUUID(), randomUUID()]
    signed.set(`${signature} ${secret}`, { key, route })
    const href = `${state.url}/lfs-storage/${signature}`
    return { href, header: { 'X-Signature': secret }, expires_in: 3600 }
  }

  function signedKey(route: string, { params, headers }: Request): string {
    // Amazon S3 refuses a signed request that has a credential too.
    if (headers.authorization) throw new ApiError(400, 'Only one auth mechanism allowed')
    const allowed = signed.get(`${params.signature} ${String(headers['x-signature'])}`)
    if (allowed?.route !== route) throw new ApiError(403, 'The signature does not match')
    return allowed.key
  }

  function answerBatch(request: Request, logged: LoggedRequest) {
    const { headers, params } = request
    if (!headers.accept?.startsWith(MEDIA_TYPE)) throw new ApiError(406, 'Not Acceptable')
    const { operation, objects } = readJson(batch, request)
    const isUpload = operation === 'upload'
    const name = `${params.owner}/${params.repo?.replace(/\.git$/, '')}`
    const repository = state.repositories.get(name.toLowerCase())
    const grant = authenticateGit(state, headers.authorization, repository, isUpload)
    logged.user = grant.login
    if (!repository || !canRead(grant, repository)) throw new ApiError(404, 'Not Found')
    if (isUpload && !canWrite(grant, repository, 'contents')) {
      throw new ApiError(403, 'You need Push access to upload Git LFS objects.')
    }
    if (objects.length > MAX_OBJECTS) throw new ApiError(413, 'More than 100 objects specified.')

    const answers = objects.map((object) => {
      const key = `${rootOf(repository).id} ${object.oid}`
      const offer = (actions: object) => ({ ...object, authenticated: true, actions })
      if (isUpload) {
        if (stored.has(key)) return object
        return offer({ upload: action('lfs upload', key), verify: action('lfs verify', key) })
      }
      if (stored.has(key)) return offer({ download: action('lfs download', key) })
      return { ...object, error: { code: 404, message: 'Object does not exist on the server' } }
    })
    return { transfer: 'basic', objects: answers }
  }

  function upload(request: Request) {
    const key = signedKey('lfs upload', request)
    const { body = Buffer.alloc(0), headers } = request
    // Amazon S3 takes no chunked upload.
    if (!headers['content-length']) throw new ApiError(411, 'Length Required')
    const oid = createHash('sha256').update(body).digest('hex')
    if (!key.endsWith(oid)) throw new ApiError(400, 'The content does not match its hash')
    uploaded.set(key, body)
    return ''
  }

  function verify(request: Request) {
    const key = signedKey('lfs verify', request)
    const content = uploaded.get(key)
    if (content?.length !== readJson(pointer, request).size) throw new ApiError(404, 'Not Found')
    stored.set(key, content)
    return {}
  }

  const handle =
    (route: string, answer: (request: Request, logged: LoggedRequest) => unknown) =>
    async (request: Request, reply: FastifyReply) => {
      const { method, url: path, headers } = request
      const logged: LoggedRequest = { route, method, path, headers }
      requests.push(logged)
      reply.raw.on('finish', () => (logged.status = reply.statusCode))
      await faults.before(route, reply)
      const body = answer(request, logged)
      return faults.send(Buffer.isBuffer(body) ? reply : reply.type(MEDIA_TYPE), body)
    }

  void server.register(async (scope) => {
    scope.removeAllContentTypeParsers()
    scope.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) =>
      done(null, body),
    )
    scope.setErrorHandler((error, _request, reply) => {
      if (!(error instanceof ApiError)) throw error
      if (error.status === 401) reply.header('lfs-authenticate', 'Basic realm="GitHub"')
      return reply.code(error.status).type(MEDIA_TYPE).send({ message: error.message })
    })
    const download = (request: Request) => stored.get(signedKey('lfs download', request))
    scope.post('/:owner/:repo/info/lfs/objects/batch', handle('lfs batch', answerBatch))
    // The client asks about locks before a push, and takes this for a server that has none.
    scope.post('/:owner/:repo/info/lfs/locks/verify', (_request, reply) => reply.code(404).send())
    scope.get('/lfs-storage/:signature', handle('lfs download', download))
    scope.put('/lfs-storage/:signature', handle('lfs upload', upload))
    scope.post('/lfs-storage/:signature', handle('lfs verify', verify))
  })
}

const rootOf = (repository: RepositoryRecord): RepositoryRecord =>
  repository.parent ? rootOf(repository.parent) : repository

function readJson<T>(schema: z.ZodType<T>, { headers, body }: Request): T {
  const isJson = headers['content-type']?.startsWith(MEDIA_TYPE)
  const parsed = schema.safeParse(isJson && JSON.parse(String(body)))
  if (!parsed.success) throw new ApiError(422, 'Validation Failed')
  return parsed.data
}
