import { readFileSync } from 'node:fs'
import { Ajv, type Options } from 'ajv'
import formats from 'ajv-formats'
import { z } from 'zod'

const MAX_ERRORS_SHOWN = 8

const schema = z.union([z.boolean(), z.record(z.string(), z.unknown())])
const operation = z.object({
  parameters: schema,
  body: schema,
  bodyRequired: z.boolean(),
  responses: z.record(z.string(), schema),
})
const line = z.union([
  z.tuple([z.literal('operation'), z.string(), operation]),
  z.tuple([z.enum(['event', 'shared']), z.string(), schema]),
])
type Schema = z.infer<typeof schema>

const ERROR: Schema = { $ref: 'error' }

let loaded: ReturnType<typeof load> | undefined

// Each check returns what is wrong, as sentences. An empty list means that all is well.

/** `parameters` holds those of the path and of the query, as strings. */
export function checkRequest(route: string, parameters: object, body: unknown): string[] {
  const { operations, exact, coercing } = (loaded ??= load())
  const described = operations.get(route)
  if (!described) return [notExtracted(route)]
  const checksBody = body !== undefined || described.bodyRequired
  return [
    ...validate(coercing, described.parameters, { ...parameters }, `${route}: parameters`),
    ...(checksBody ? validate(exact, described.body, body, `${route}: request`) : []),
  ]
}

export function checkResponse(route: string, status: number, body: unknown): string[] {
  const { operations, exact } = (loaded ??= load())
  // Most operations leave out the errors that any of them can give, such as 401.
  const described = operations.get(route)?.responses[status] ?? (status >= 400 ? ERROR : undefined)
  if (described === undefined) return [`${route}: GitHub never answers ${status}`]
  return validate(exact, described, body, `${route}: response ${status}`)
}

/** `name` is the event, followed by a dot and the action if it has one. */
export function checkWebhook(name: string, payload: unknown): string[] {
  const { events, exact } = (loaded ??= load())
  const described = events.get(name)
  if (described === undefined) return [notExtracted(name)]
  return validate(exact, described, payload, `${name}: payload`)
}

/** Ajv compiles a schema when it is first used, and keeps it for the life of the process. */
function load() {
  const exact = makeAjv({})
  const coercing = makeAjv({ coerceTypes: true })
  const operations = new Map<string, z.infer<typeof operation>>()
  const events = new Map<string, Schema>()
  const extract = readFileSync(new URL('github.jsonl', import.meta.url), 'utf8')
  for (const text of extract.trimEnd().split('\n')) {
    const [kind, name, value] = line.parse(JSON.parse(text))
    if (kind === 'operation') operations.set(name, value)
    else if (kind === 'event') events.set(name, value)
    else for (const ajv of [exact, coercing]) ajv.addSchema(value, name)
  }
  return { operations, events, exact, coercing }
}

function makeAjv(options: Options): Ajv {
  const quickToCompile = { validateSchema: false, inlineRefs: false, code: { optimize: false } }
  const ajv = new Ajv({ strictTypes: false, allErrors: true, ...quickToCompile, ...options })
  formats.default(ajv)
  ajv.addFormat('repo.nwo', /^[\w-]+\/[\w.-]+$/)
  // An App's address, as in `1+name[bot]@users.noreply.github.com`, is not a strict RFC 5322 one.
  ajv.addFormat('email', /^[^@\s]+@[^@\s]+$/)
  return ajv
}

function validate(ajv: Ajv, described: Schema, value: unknown, subject: string): string[] {
  if (ajv.validate(described, value)) return []
  const errors = (ajv.errors ?? []).map(({ instancePath, message, params }) => {
    const detail = 'additionalProperty' in params ? ` (${params.additionalProperty})` : ''
    return `${subject}${instancePath} ${message}${detail}`
  })
  return [...new Set(errors)].slice(0, MAX_ERRORS_SHOWN)
}

function notExtracted(name: string): string {
  return `${name}: not in the schema extract. Regenerate it as schemas/NOTICE.md says.`
}
