import type { VerifyStep } from './policy/repository.ts'
import type { Evidence } from './proof.ts'

/** How a repository is installed and tested. */
export interface Environment {
  prepare: string | null
  verify: VerifyStep[]
  /** False for a command that the Policy sets, or turns off. */
  isDetected: { prepare: boolean; verify: boolean }
  /** Empty in an image, which has its own toolchains. */
  versions: ToolVersion[]
  /** The Policy's `image`, and the digest that is pinned for the Ticket. */
  image?: { name: string; digest: string }
}

/** The version of a toolchain that a repository's commands get. */
export interface ToolVersion {
  tool: string
  /** Null if the machine has none. */
  version: string | null
  /** What the repository asks for, and in which file. `isMet` is false if that is not installed. */
  pin?: { wanted: string; file: string; isMet: boolean }
}

/** Why a command could not run. `names` are the missing tools or hosts. */
export interface FailureCause {
  kind:
    | 'tool'
    | 'host'
    | 'version'
    | 'service'
    | 'package'
    | 'no-tests'
    | 'timeout'
    | 'limit'
    | 'install'
  names: string[]
}

/** Something that a repository links to and that Remit could not fetch. */
export interface MissingContent {
  kind: 'submodule' | 'lfs' | 'dependency'
  /** Its path, or a dependency's repository. */
  name: string
  cause:
    | 'not-allowed' // Neither served by the Policy nor public on the same Forge.
    | 'private' // It is private, and not in the `readPrivate` of the repository that names it.
    | 'not-on-base' // The base branch does not say where it comes from.
    | 'not-found' // The Forge lacks the commit or the object.
    | 'too-large'
    | 'local' // An uploaded repository has no Forge to ask.
    | 'failed'
  /** What the Forge or git said. */
  detail?: string
}

/** Older publications name only the kind of thing that was missing. */
export type MissingKind = 'submodules' | 'lfs'

/** A commit hook that did not pass. */
export interface HookFailure {
  /** Such as `pre-commit`, or the name of a tool that could not be set up. */
  hook: string
  command: string
  output: string
  cause?: FailureCause
  /** False if it lacked something in the sandbox, and so says nothing of the change. */
  hasRun: boolean
}

/** The result of the repository's `verify` command, as run by Remit. */
export type Verification = Evidence & {
  hookFailure?: HookFailure
  /** The submodules and LFS files that the checkout lacked. */
  gaps?: (MissingContent | MissingKind)[]
  /** The toolchains that ran in place of a pinned version. */
  unpinned?: ToolVersion[]
} &
  /** `unmatched`: the repository has some, but none for the paths that changed. */
  (
    | { result: 'not-configured'; unmatched?: boolean; isOff?: boolean; cause?: undefined }
    /** A detected command could not run, with or without the change. */
    | { result: 'not-configured'; command: string; output: string; cause: FailureCause }
    /** It passed, but the change has `altered` what it runs, or `oldTestsFail`. */
    | { result: 'not-configured'; command: string; cause?: undefined }
    | { result: 'passed'; command: string }
    /** `base` is the result of the same command without the change. */
    | {
        result: 'failed'
        command: string
        output: string
        base?: 'passed' | 'failed'
        isDetected?: boolean
      }
  )

/** A change that a hook refuses counts as failing, even if `verify` has passed. */
export function withHookFailure(
  verification: Verification,
  hookFailure?: HookFailure,
): Verification {
  if (!hookFailure) return verification
  if (!hookFailure.hasRun || verification.result === 'failed')
    return { ...verification, hookFailure }
  const { gaps, unpinned, proof, deleted, skipped, weakened, altered } = verification
  const kept = { gaps, unpinned, proof, deleted, skipped, weakened, altered }
  const { command, output } = hookFailure
  return { ...kept, hookFailure, result: 'failed', command, output }
}

/** Such as `node 20.1.0 (.nvmrc asks for 22, which is not installed)`. */
export function describeVersion({ tool, version, pin }: ToolVersion): string {
  const used = version ? `${tool} ${version}` : `no ${tool}`
  if (!pin) return used
  return `${used} (${pin.file} asks for ${pin.wanted}${pin.isMet ? '' : ', which is not installed'})`
}

/** Such as ` for changes outside web/**`, to follow a command. */
export function describePaths({ paths = [] }: VerifyStep): string {
  const inside = paths.filter((path) => !path.startsWith('!')).join(', ')
  const outside = paths.flatMap((path) => (path.startsWith('!') ? path.slice(1) : [])).join(', ')
  const parts = [inside && `in ${inside}`, outside && `outside ${outside}`].filter(Boolean)
  return parts.length > 0 ? ` for changes ${parts.join(' and ')}` : ''
}

/** One line for each command, and one for the image or the toolchains. */
export function describeEnvironment({ prepare, verify, isDetected, versions, image }: Environment) {
  const line = (key: 'prepare' | 'verify', command: string | null) => {
    if (!command) return `${key}: ${isDetected[key] ? 'none was detected' : 'off'}`
    return `${key}: ${command} (${isDetected[key] ? 'detected' : 'set'})`
  }
  return [
    line('prepare', prepare),
    ...verify.map((step) => line('verify', step.run + describePaths(step))),
    ...(verify.length === 0 ? [line('verify', null)] : []),
    ...(image ? [`image: ${image.name} (${image.digest})`] : []),
    ...(versions.length > 0 ? [`toolchains: ${versions.map(describeVersion).join(', ')}`] : []),
  ]
}
