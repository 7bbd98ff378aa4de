import { join } from 'node:path'
import { imageView } from './image-view.ts'
import {
  EGRESS_SOCKET,
  GATEWAY_SOCKET,
  HOME,
  INSIDE,
  MIRROR_OBJECTS,
  PREPARED,
  SCRIPT,
  SLOT,
} from './inside/paths.ts'
import type { SandboxSpec } from './spec.ts'
import { readOnly, systemView } from './system-view.ts'
import { systemPath, toolchainEnv } from './toolchains.ts'

// Both are memory, and unsized each could take half of the machine's.
const TMP_BYTES = 1024 ** 3
const SHM_BYTES = 256 * 1024 ** 2

const ISOLATION = [
  ['--unshare-all', '--unshare-user', '--disable-userns'],
  ['--cap-drop', 'ALL'],
  ['--uid', '1000', '--gid', '1000', '--hostname', 'sandbox'],
  ['--die-with-parent', '--clearenv'],
].flat()

export interface Launch {
  argv: readonly string[]
  cwd?: string
  /** A program to show read-only at `SCRIPT`. bwrap reads it from descriptor 3. */
  script?: Uint8Array
  /** Until then it runs only Remit's own code, and is spared being measured. */
  watchFrom?: Promise<unknown>
}

export function bwrapArguments(spec: SandboxSpec, launch: Launch): string[] {
  return [
    ISOLATION,
    // Started by root, the sandbox's user owns the kernel's settings, capabilities or not.
    ['--proc', '/proc', '--remount-ro', '/proc'],
    ['--dev', '/dev'],
    ['--size', String(SHM_BYTES), '--tmpfs', '/dev/shm'],
    ['--size', String(TMP_BYTES), '--tmpfs', '/tmp'],
    spec.image ? imageView(spec.image) : systemView(spec),
    ['--bind', spec.slotDir, SLOT],
    readOnly(spec.objectsDir, MIRROR_OBJECTS),
    readOnly(join(import.meta.dirname, 'inside'), INSIDE),
    spec.preparedDir ? readOnly(spec.preparedDir, PREPARED) : [],
    spec.egressSocket ? readOnly(spec.egressSocket, EGRESS_SOCKET) : [],
    spec.gatewaySocket ? readOnly(spec.gatewaySocket, GATEWAY_SOCKET) : [],
    Object.entries(spec.files ?? {}).flatMap(([target, source]) => readOnly(source, target)),
    launch.script ? ['--ro-bind-data', '3', SCRIPT] : [],
    ['--remount-ro', '/dev', '--remount-ro', '/'],
    Object.entries(environment(spec)).flatMap(([name, value]) => ['--setenv', name, value]),
    ['--chdir', launch.cwd ?? SLOT, '--', ...launch.argv],
  ].flat()
}

function environment(spec: SandboxSpec): Record<string, string> {
  return {
    ...programsEnv(spec),
    HOME,
    USER: 'agent',
    LANG: 'C.UTF-8',
    TERM: 'dumb',
    ...spec.env,
  }
}

function programsEnv({ image, systemOnly, mounts }: SandboxSpec): Record<string, string> {
  if (image) return { PATH: image.env.PATH }
  return systemOnly ? { PATH: systemPath(mounts) } : toolchainEnv(mounts, process.env.PATH)
}
