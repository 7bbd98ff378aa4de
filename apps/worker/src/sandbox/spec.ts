import type { Image } from './image-view.ts'
import type { SandboxLimits } from './watch-limits.ts'

export interface SandboxSpec {
  /** Mounted writable at /slot. The host never reads or runs anything inside it. */
  slotDir: string
  /** One mirror's objects, read-only at `MIRROR_OBJECTS`. */
  objectsDir: string
  /** Another slot, read-only at `PREPARED`, to copy from. */
  preparedDir?: string
  /** Toolchains, read-only at their own paths, with their programs first on `PATH`. */
  mounts: readonly string[]
  /** The root, in place of the machine's programs and `mounts`. */
  image?: Image
  /** For Remit's own scripts: the user's toolchains and the slot's programs are left out. */
  systemOnly?: boolean
  /** Directories that stay out of sight even under /usr or a mount: the data directory. */
  hidden?: readonly string[]
  /** Past one of these the sandbox is ended, and its stderr says why. */
  limits?: SandboxLimits
  env?: Record<string, string>
  /** The unix socket of an HTTP proxy. Commands find it through the usual proxy variables. */
  egressSocket?: string
  /** Files or directories of Remit's own to show read-only: host paths by their path inside. */
  files?: Record<string, string>
  /** A unix socket that serves `POST /chat/completions`. Only the agent gets one. */
  gatewaySocket?: string
}
