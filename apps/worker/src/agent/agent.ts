// Starts DSH in a sandbox, gives the host its interface to it, and loads the texts in `prompts/`.
import { readFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Plugin } from 'esbuild'
import { z } from 'zod'
import { bundleOf } from '../sandbox/bundle.ts'
import type { SandboxSpec } from '../sandbox/bwrap.ts'
import { NODE, RUN_DIR, SCRIPT } from '../sandbox/inside/paths.ts'
import { execInSandbox, forOwnScripts, startSandbox } from '../sandbox/sandbox.ts'
import { connectAgent, MAX_LOG_BYTES, type Host, type Snapshot } from './connection.ts'
import type { AgentEvent, AgentTool, Message, Open, ToolSchema } from './protocol.ts'

const DSH_DIR = join(import.meta.dirname, 'dsh')
const RECOVER_TIMEOUT_MS = 60_000

export interface SessionOptions extends Omit<
  Open,
  'logBase64' | 'systemPrompt' | 'subagentPrompt' | 'tools'
> {
  /** An earlier snapshot's log to resume from. Empty or absent, the session is new. */
  log?: Uint8Array
  /** Appended to the system prompt. */
  instructions: string
  tools: readonly AgentTool[]
  /** Called once, when a command first needs the dependencies. It must not reject. */
  install: () => Promise<string | null>
  /** The same, when a command may first need other branches or tags. */
  addRefs: () => Promise<string | null>
}

/** DSH in a sandbox. What it reports has been validated, but may be false. */
export interface Agent {
  isAlive(): boolean
  /**
   * Nothing runs until a message is sent, even if the log ends in mid-turn. Rejects if the log
   * cannot be resumed; another session may then be opened instead.
   */
  open(options: SessionOptions): Promise<void>
  /**
   * Wakes an idle agent, or joins its next step, with all the messages at once. An id that the
   * session has read or holds is not delivered again, also after a resume.
   */
  send(...messages: Message[]): void
  /**
   * Adds a notice to the agent's next step, unless a person's message causes that step. `compose`
   * is called just before it, once the earlier events are read, and must not reject.
   */
  nudge(compose: () => Promise<string | null>): void
  /** For one reader at a time. Leaving a loop over it loses nothing. */
  events: AsyncIterable<AgentEvent>
  /** The whole session log so far. May be called at any time, from a tool too. */
  snapshot(): Promise<Snapshot>
  /**
   * Aborts the turn, kills background jobs and drops unread messages, which may be sent again.
   * Resolves once the agent is idle or has exited.
   */
  cancel(reason: string): Promise<void>
  /** Kills the sandbox, and resolves once it is gone. */
  close(): Promise<void>
}

/** Boots DSH. The worktree need not exist until the first message. `mask` sees every tool's result. */
export async function startAgent(
  spec: SandboxSpec,
  mask: (text: string) => string,
): Promise<Agent> {
  if (!spec.gatewaySocket) throw new Error('An agent needs a gatewaySocket to reach its model.')
  const { env = {}, ...bare } = spec
  const opening = Promise.withResolvers<void>()
  let host: Host = { tools: [], install: async () => null, addRefs: async () => null }
  const sandbox = await startSandbox(bare, {
    // Any V8 flag other than a heap size disables Node's code cache, and doubles the boot time.
    argv: [NODE, '--disable-sigusr1', '--max-semi-space-size=1', SCRIPT],
    script: await agentBundle.get(),
    watchFrom: opening.promise,
  })
  const connection = connectAgent(sandbox, () => host, mask)
  const { events, write, request, nudge, abortTools, isAlive, close } = connection

  try {
    await request({ type: 'boot', env, hasEgress: Boolean(spec.egressSocket) })
  } catch (error) {
    await close()
    throw error
  }

  return {
    events,
    close,
    isAlive,
    async open({ log, instructions, tools, install, addRefs, ...settings }) {
      opening.resolve()
      host = { tools, install, addRefs }
      const logBase64 = log && Buffer.from(log).toString('base64')
      const systemPrompt = `${renderPrompt('system')}\n\n${instructions}`
      const schemas = tools.map(toolSchema)
      const subagentPrompt = [systemPrompt, settings.amendment, renderPrompt('subagent')]
        .filter(Boolean)
        .join('\n\n')
      const prompts = { systemPrompt, subagentPrompt }
      await request({ type: 'open', ...settings, ...prompts, logBase64, tools: schemas })
    },
    send: (...messages) => write({ type: 'send', messages }),
    nudge,
    snapshot: () => request({ type: 'snapshot' }),
    async cancel(reason) {
      abortTools(reason)
      // An agent that cannot stop its turn is stopped altogether.
      await request({ type: 'cancel', reason }).catch(close)
    },
  }
}

function toolSchema(tool: AgentTool): ToolSchema {
  const { name, description, parameters, isForSubagents } = tool
  const { $schema: _dialect, ...schema } =
    tool.jsonSchema ??
    z.toJSONSchema(parameters, {
      io: 'input',
      // The schemas cost tokens in every step, and no model needs telling that a text is not empty.
      override({ jsonSchema }) {
        if (jsonSchema.minLength === 1) delete jsonSchema.minLength
      },
    })
  return { name, description, parameters: schema, isForSubagents }
}

/** DSH reads its version from its package.json at run time. This puts that file in the bundle. */
const inlineVersion: Plugin = {
  name: 'inline-version',
  setup(bundler) {
    bundler.onLoad({ filter: /\/dsh-llm\/lib\/index\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replace('createRequire(import.meta.url)', 'require'),
    }))
  },
}

const NO_ADDON = join(DSH_DIR, 'no-addon.ts')

/** All the code that runs inside an agent's sandbox, so that the sandbox need not see Remit's own. */
const agentBundle = bundleOf(join(DSH_DIR, 'main.ts'), {
  alias: { koffi: NO_ADDON, 'node-pty': NO_ADDON },
  plugins: [inlineVersion],
})

const PRINT_LOG = `
for log in ${RUN_DIR}/session-*/*/"$0"/session.jsonl; do
  if [ -f "$log" ]; then exec head -c ${MAX_LOG_BYTES} "$log"; fi
done`

const record = z.object({ type: z.string(), data: z.unknown().optional() })
const message = z.object({ id: z.string() })

/**
 * Reads the log of an agent that can no longer send it, up to its last complete line. A new
 * sandbox does the reading. The log is empty if there is none.
 */
export async function recoverLog(spec: SandboxSpec, sessionId: string): Promise<Snapshot> {
  // The run directory may be past its disk limit, and this only reads.
  const { stdout } = await execInSandbox(
    { ...forOwnScripts(spec), limits: undefined },
    ['sh', '-c', PRINT_LOG, sessionId],
    { maxBytes: MAX_LOG_BYTES, signal: AbortSignal.timeout(RECOVER_TIMEOUT_MS) },
  )
  const read: string[] = []
  let start = 0
  for (let end; (end = stdout.indexOf('\n', start)) >= 0; start = end + 1) {
    try {
      const { type, data } = record.parse(JSON.parse(stdout.toString('utf8', start, end)))
      if (type === 'user/message') read.push(message.parse(data).id)
    } catch {
      break
    }
  }
  return { log: stdout.subarray(0, start), read }
}

type Prompt =
  | 'amended'
  | 'approved'
  | 'assignment'
  | 'backport'
  | 'base'
  | 'behind'
  | 'carry-on'
  | 'continued'
  | 'decided-discard'
  | 'decided-publish'
  | 'diff'
  | 'earlier-ticket'
  | 'earlier-work'
  | 'evidence'
  | 'failing'
  | 'go-ahead'
  | 'hook-failed'
  | 'incomplete'
  | 'inline'
  | 'installs-gone'
  | 'no-progress'
  | 'notes'
  | 'not-secret'
  | 'other-parts'
  | 'part'
  | 'plan'
  | 'predates-question'
  | 'prepare-failed'
  | 'document'
  | 'document-unread'
  | 'private'
  | 'private-result'
  | 'quoted'
  | 'rebuilt'
  | 'refused'
  | 'repair-ci'
  | 'repair-conflict'
  | 'review'
  | 'review-again'
  | 'review-changes'
  | 'review-diff'
  | 'review-rewritten'
  | 'review-unchanged'
  | 'rewritten'
  | 'rule-broken'
  | 'session-lost'
  | 'set-aside'
  | 'shared-first'
  | 'shared-other'
  | 'siblings'
  | 'subagent'
  | 'subjects'
  | 'system'
  | 'template'
  | 'unsaved'
  | 'unsubmitted'
  | 'verify-failed'
  | 'verify-failed-on-base'
  | 'widened'
  | 'workflow-behind'
  | 'workflow-merged'
  | 'workflow-refused'
  | 'wrap-up'

/** Returns the file's text, with its `{{placeholders}}` filled in. */
export const renderPrompt = (name: Prompt, values: Record<string, string> = {}) =>
  readFileSync(new URL(`prompts/${name}.md`, import.meta.url), 'utf8')
    .replaceAll(/\{\{(\w+)\}\}/g, (_placeholder, key: string) => values[key] ?? '')
    .trim()
