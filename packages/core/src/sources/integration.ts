// The description that each integration's package exports. Every command loads the descriptions, so
// they import only this file (`@remit/core/integration`) and zod, and load the rest with `import()`.
import { z } from 'zod'
import { describeError } from '../errors.ts'
import type { PolicyPart } from '../policy/part.ts'
import type { Policy } from '../policy/policy.ts'
import type { Sender } from '../trigger.ts'
import type { Forge } from './forge.ts'
import type { Source } from './source.ts'

export * from '../policy/part.ts'
export { isOnForge } from './forge.ts'

export interface Integration extends PolicyPart {
  variables?: Variables
  /**
   * Reads its settings, and throws if they do not fit together. Every command that reads settings
   * calls this. The function that it returns loads the integration's code, and makes no request.
   */
  configure(env: Env): (host: Host) => Promise<Connection>
  init?: InitStep
}

export type Env = Record<string, string | undefined>

/** The environment variables that it reads, each with its schema. */
export interface Variables {
  plain: z.ZodRawShape
  /** Their values are masked in every log, prompt and reply. */
  secret: Record<string, z.ZodType<string | undefined>>
}

/** Throws an error that names each wrong variable, and never its value. */
export function readVariables<Plain extends Variables['plain'], Secret extends Variables['secret']>(
  { plain, secret }: { plain: Plain; secret: Secret },
  env: Env,
) {
  const parsed = z.object({ ...plain, ...secret }).safeParse(env)
  if (parsed.success) return parsed.data
  const lines = parsed.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`)
  throw new Error(lines.join('\n'))
}

export const optionalText = z.string().trim().optional()

export const webUrl = z
  .url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' })
  .transform((url) => url.replace(/\/+$/, ''))

/** What Remit itself offers an integration. In `init` and `doctor`, both look-ups find nothing. */
export interface Host {
  dataDir: string
  /** What a sender's API token allows now. Null if they have no valid one. */
  accessOf(sender: Sender): Promise<TokenAccess | null>
  findUpload(repository: string): Promise<Upload | undefined>
}

export interface TokenAccess {
  role: 'viewer' | 'member' | 'admin'
  /** Null: all of the Policy's. */
  repositories: string[] | null
}

/** A repository that `remit ask` has uploaded. */
export interface Upload {
  branch: string
  /** The commit at the tip of `branch`. */
  base: string
  readPack(): Promise<Uint8Array>
}

/** An integration whose code is loaded. One that is not set up may have no Source or Forge. */
export interface Connection {
  source?: Source
  forge?: Forge
  /** For a Forge that has no credentials: what to set. */
  missingSetting?: string
  /** For `doctor` and `init`. It never throws. The first Finding is on the credentials, and has its name. */
  diagnose?(policy: Policy): Promise<Finding[]>
  /** For `doctor --live`. Null if the name is not one of its repositories or chats. */
  liveCheck?(target: string): LiveCheck | null
  /** What `remit start` tells an admin to do next. `url` is where others reach Remit. */
  nextSteps?(policy: Policy, url: string): Promise<string[]>
}

/** A trial that writes to the real service, and cleans up after itself. */
export interface LiveCheck {
  /** For the report, which may be published: it names no host or account. */
  service: string
  /** Lines that say what it will do, for a person to agree to. */
  plan: string[]
  run(context: LiveContext): Promise<void>
}

export interface LiveContext {
  policy: Policy
  /** Adds a line to the report. Undefined if the work failed. */
  step: <T>(name: string, work: () => Promise<T>) => Promise<T | undefined>
  /** A step that passes once `isSo`, within half a minute. */
  waitFor(name: string, isSo: () => Promise<boolean>): Promise<void>
  /** A step for the end, whatever has failed. The last to be added runs first. */
  cleanUp(name: string, work: () => Promise<unknown>): void
  pushBranch(forge: Forge, repository: string, branch: string): Promise<ScratchBranch>
}

/** A new branch with one commit, which adds `file`. */
export interface ScratchBranch {
  commit: string
  baseBranch: string
  file: string
  isSigned: boolean
}

/** An integration's part of `remit init`. */
export interface InitStep {
  /** In commander's syntax. `conflicts` names another flag, in camel case. */
  flags: { flag: string; description: string; conflicts?: string }[]
  /** Asks, and saves the answers. If it throws while a person is there, it is run again. */
  run(context: InitContext): Promise<InitResult | void>
}

export interface InitResult {
  /** It made an account that has had no time to be given access to repositories. */
  isNewAccount: boolean
}

export interface InitContext {
  dialog: Dialog
  /** The values of all flags, to be parsed with zod. */
  flags: unknown
  /** False on a retry, when the flags' values have already failed. */
  isFirstTry: boolean
  /** With all that has been saved so far. */
  env: Env
  publicUrl: string | undefined
  port: number
  /** Saves these variables, and the integration's others that are set. Undefined unsets one. */
  save(variables: Env): Promise<void>
  /** The same, but first runs `diagnose` with them, and throws if the credentials fail. */
  checkAndSave(variables: Env): Promise<void>
}

/** Questions to whoever runs a command. With nobody there, each question gets its default. */
export interface Dialog {
  attended: boolean
  /** A person is asked again for as long as `problemWith` finds one. A default is not checked. */
  text(
    message: string,
    initial?: string,
    problemWith?: (answer: string) => string | undefined,
  ): Promise<string>
  secret(message: string): Promise<string>
  /** The first choice is the default. */
  choose(message: string, choices: Record<string, string>): Promise<string | undefined>
  say(text: string, tone?: 'ok' | 'warning' | 'failed'): void
}

/** What one check of the set-up found. With a `warning` Remit works, but not fully. */
export type Finding = { check: string; detail: string } & (
  | { status: 'ok' }
  | { status: 'warning' | 'failed'; fix: string }
)

/** Runs a check. A string from it means `ok`. If it throws, it has failed, and `fix` is the remedy. */
export async function runCheck(
  check: string,
  fix: string,
  run: () => Promise<string | Finding>,
): Promise<Finding> {
  try {
    const found = await run()
    return typeof found === 'string' ? { check, status: 'ok', detail: found } : found
  } catch (error) {
    return { check, status: 'failed', detail: describeError(error), fix }
  }
}
