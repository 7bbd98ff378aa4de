import { isNode, LineCounter, parseDocument, type Document } from 'yaml'
import { policySchema, type Policy } from './policy.ts'

export class PolicyError extends Error {
  override name = 'PolicyError'
}

interface Problem {
  path: PropertyKey[]
  message: string
}

/** Reads a Policy, or throws a `PolicyError` that lists every problem with its line. */
export function parsePolicy(yaml: string): Policy {
  const lineCounter = new LineCounter()
  const document = parseDocument(yaml, { lineCounter, prettyErrors: false })
  const at = (offset: number, message: string) =>
    `line ${lineCounter.linePos(offset).line}: ${message}`
  if (document.errors.length > 0) {
    throw new PolicyError(document.errors.map(({ pos, message }) => at(pos[0], message)).join('\n'))
  }

  const parsed = policySchema.safeParse(document.toJS())
  const problems = parsed.success
    ? unpricedModels(parsed.data)
    : parsed.error.issues.flatMap((issue): Problem[] => {
        if (issue.code === 'invalid_key')
          return issue.issues.map((it) => ({ ...it, path: issue.path }))
        if (issue.code !== 'unrecognized_keys') return [issue]
        return issue.keys.map((key) => ({ path: [...issue.path, key], message: 'unknown key' }))
      })
  if (parsed.success && problems.length === 0) return parsed.data
  const lines = problems.map(({ path, message }) =>
    at(offsetOf(document, path), `${path.join('.') || 'the Policy'}: ${message}`),
  )
  throw new PolicyError(lines.join('\n'))
}

function unpricedModels({ judge, profiles, models }: Policy): Problem[] {
  return [
    { path: ['judge', 'model'], model: judge.model },
    ...Object.entries(profiles).map(([name, { model }]) => ({
      path: ['profiles', name, 'model'],
      model,
    })),
  ]
    .filter(({ model }) => !Object.hasOwn(models, model))
    .map(({ path, model }) => ({
      path,
      message: `no budget can be enforced without a price; set models.${model}.price`,
    }))
}

function offsetOf(document: Document, path: PropertyKey[]): number {
  const node = document.getIn(path, true)
  if (isNode(node) && node.range) return node.range[0]
  return path.length > 0 ? offsetOf(document, path.slice(0, -1)) : 0
}
