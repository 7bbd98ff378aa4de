import { parsePolicy, parseStoredPolicy, type Policy } from '@remit/core'
import { api } from '../api-client.ts'
import { readText } from '../environment.ts'
import { print, printJson } from '../terminal/print.ts'
import { analyzeLog } from './analyze-log.ts'
import { describeAnalyses, type NamedAnalysis } from './describe-analyses.ts'
import { readLog } from './read-log.ts'

export interface AnalyzeOptions {
  json?: boolean
  policy?: string
}

export async function analyze(first: string, second: string | undefined, options: AnalyzeOptions) {
  const policy = options.policy === undefined ? undefined : parsePolicy(readText(options.policy))
  const one = (name: string) => (/^\d+$/.test(name) ? ofTicket : ofFile)(name, policy)
  const a = await one(first)
  const b = second === undefined ? undefined : await one(second)
  if (options.json) printJson(b ? [a, b] : a)
  else print(describeAnalyses(a, b))
}

async function ofFile(path: string, policy = parsePolicy('')): Promise<NamedAnalysis> {
  const analysis = await analyzeLog(readLog(path), policy.models)
  if (analysis) return { name: path, ...analysis }
  throw new Error(`${path} is not a DSH session log. Name a session.jsonl or session.jsonl.zstd.`)
}

async function ofTicket(id: string, given?: Policy): Promise<NamedAnalysis> {
  const [{ log }, { time }, policy] = await Promise.all([
    api('GET /tickets/:id/log', { params: { id } }),
    api('GET /tickets/:id', { params: { id } }),
    given ?? api('GET /policy').then(({ yaml }) => parseStoredPolicy(yaml).policy),
  ])
  const analysis = await analyzeLog([log], policy.models)
  if (analysis) return { name: `Ticket ${id}`, ...analysis, ticket: time }
  throw new Error(`Ticket ${id} has no session log yet.`)
}
