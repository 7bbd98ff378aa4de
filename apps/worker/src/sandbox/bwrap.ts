// What a sandbox can see, as bubblewrap's arguments.
import { globSync, readdirSync, readlinkSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import {
  contains,
  linksTo,
  namesIn,
  realPathOf,
  realPaths,
  REMIT_ROOT,
  statOf,
} from './host-paths.ts'
import {
  EGRESS_SOCKET,
  GATEWAY_SOCKET,
  HOME,
  HOST_PROGRAMS,
  INSIDE,
  MIRROR_OBJECTS,
  NODE,
  PREPARED,
  RUN_DIR,
  SCRIPT,
} from './inside/paths.ts'
import type { SandboxLimits } from './limits.ts'
import type { Programs } from './programs.ts'
import { OWN_ETC, OWN_FILES, sandboxEtc } from './system-etc.ts'
import { findToolchains, SUPPORT, systemPath } from './toolchains.ts'

// Both are kept in memory. Without a size, each could take half of the host's.
const TMP_BYTES = 1024 ** 3
const SHM_BYTES = 256 * 1024 ** 2

const ISOLATION = [
  ['--unshare-all', '--unshare-user', '--disable-userns'],
  ['--cap-drop', 'ALL'],
  ['--uid', '1000', '--gid', '1000', '--hostname', 'sandbox'],
  ['--die-with-parent', '--clearenv'],
].flat()

const USER_ENV = { HOME, USER: 'agent', LANG: 'C.UTF-8', TERM: 'dumb' }

export interface SandboxSpec {
  /** Mounted writable at /slot. The host never reads or runs anything inside it. */
  runDirPath: string
  /** One mirror's objects, read-only at `MIRROR_OBJECTS`. */
  objectsDir: string
  /** Another run directory, read-only at `PREPARED`, to copy from. */
  preparedDir?: string
  /** Toolchains, read-only at their own paths, with their programs first on `PATH`. */
  mounts: readonly string[]
  /** The root, in place of the machine's programs and `mounts`. */
  image?: Image
  /** For Remit's own scripts: leaves out the user's toolchains and the agent's programs. */
  systemOnly?: boolean
  /** Directories that are hidden even under /usr or a mount, such as the data directory. */
  hidden?: readonly string[]
  /** Past one of these the sandbox is ended, and its stderr says why. */
  limits?: SandboxLimits
  /** On a busy machine, the service and other sandboxes get the processor first. */
  givesWay?: boolean
  env?: Record<string, string>
  /** The unix socket of an HTTP proxy. Commands find it through the usual proxy variables. */
  egressSocket?: string
  /** Files or directories of Remit's own to show read-only: host paths by their path inside. */
  files?: Record<string, string>
  /** A unix socket that serves `POST /call`. Only the agent gets one. */
  gatewaySocket?: string
}

/** An image that is unpacked on this worker. */
export interface Image {
  /** As the Policy has it. */
  name: string
  digest: string
  rootDir: string
  /** Its `Env`, as `imageEnv` returns it. */
  env: Record<string, string> & { PATH: string }
  /** What `copyHostPrograms` filled. */
  programsDir: string
}

export interface Launch {
  argv: readonly string[]
  cwd?: string
  /** A program to show read-only at `SCRIPT`. bwrap reads it from descriptor 4. */
  script?: Uint8Array
  /** Limits are measured only from then on. Before that it runs only Remit's own code. */
  watchFrom?: Promise<unknown>
}

export function bwrapArguments(spec: SandboxSpec, launch: Launch): string[] {
  const env = { ...programsEnv(spec), ...USER_ENV, ...spec.env }
  return [
    ISOLATION,
    // If root starts the sandbox, its user could write kernel settings even without capabilities.
    ['--proc', '/proc', '--remount-ro', '/proc'],
    ['--dev', '/dev'],
    ['--size', String(SHM_BYTES), '--tmpfs', '/dev/shm'],
    ['--size', String(TMP_BYTES), '--tmpfs', '/tmp'],
    spec.image ? imageMounts(spec.image) : hostMounts(spec),
    readOnly(process.execPath, NODE),
    spec.systemOnly ? [] : readOnly(OWN_SUPPORT, SUPPORT),
    ['--bind', spec.runDirPath, RUN_DIR],
    readOnly(spec.objectsDir, MIRROR_OBJECTS),
    readOnly(join(import.meta.dirname, 'inside'), INSIDE),
    spec.preparedDir ? readOnly(spec.preparedDir, PREPARED) : [],
    spec.egressSocket ? readOnly(spec.egressSocket, EGRESS_SOCKET) : [],
    spec.gatewaySocket ? readOnly(spec.gatewaySocket, GATEWAY_SOCKET) : [],
    Object.entries(spec.files ?? {}).flatMap(([target, source]) => readOnly(source, target)),
    launch.script ? ['--ro-bind-data', '4', SCRIPT] : [],
    ['--remount-ro', '/dev', '--remount-ro', '/'],
    Object.entries(env).flatMap(([name, value]) => ['--setenv', name, value]),
    ['--chdir', launch.cwd ?? RUN_DIR, '--', ...launch.argv],
  ].flat()
}

function programsEnv({ image, systemOnly, mounts }: SandboxSpec): Record<string, string> {
  if (image) return { PATH: image.env.PATH }
  return systemOnly ? { PATH: systemPath(mounts) } : findToolchains(mounts, process.env.PATH).env
}

const OWN_SUPPORT = join(import.meta.dirname, 'support')
const TOP_LEVEL = ['/bin', '/sbin', '/lib', '/lib32', '/lib64']

/** Where package managers keep registry logins, relative to an installation prefix. */
const CREDENTIAL_FILES = [
  'etc/npmrc',
  'etc/yarnrc',
  'etc/gitconfig',
  'etc/pip.conf',
  'lib/node_modules/npm/npmrc',
  'conf/management/jmxremote.password',
  'pip.conf',
  'credentials',
  'credentials.toml',
  // Cargo's, Maven's and Gradle's. In a sandbox they read the home's, and never a mount's.
  'config.toml',
  'settings.xml',
  'gradle.properties',
  '.npmrc',
  '.netrc',
  '.condarc',
  '.mambarc',
]

/** pyenv and nvm keep a prefix for each version. */
const VERSION_PREFIXES = ['versions/*', 'versions/node/*']

const NO_PROGRAMS: Programs = { shown: [], links: new Map(), prefixes: [] }

/** Shows the host's programs, read-only, and nothing private. */
function hostMounts(spec: SandboxSpec): string[] {
  const mounts = spec.mounts.map(realMount)
  const system = ['/usr', ...realPaths(TOP_LEVEL), ...mounts]
  const found = spec.systemOnly ? NO_PROGRAMS : findToolchains(spec.mounts, process.env.PATH)
  const secret = realPaths(spec.hidden ?? [])
  const wanted = found.shown.filter((path) => !secret.some((dir) => contains(dir, path)))
  const layers = mountLayers([...system, ...wanted], realPaths([REMIT_ROOT, homedir(), ...secret]))
  const layerOf = (path: string) => layers.findLast((it) => contains(it.path, path))
  const isVisible = (path: string) => layerOf(path)?.isShown === true

  const runDir = realPathOf(spec.runDirPath)
  if (runDir && isVisible(runDir)) {
    throw new Error(
      `Every sandbox can read ${layerOf(runDir)?.path}. Move REMIT_DATA_DIR out of it.`,
    )
  }
  const links = new Map([...[...TOP_LEVEL, ...spec.mounts].flatMap(linksTo), ...found.links])
  const prefixes = [
    '/usr',
    '/usr/local',
    ...found.prefixes,
    ...mounts.flatMap((dir) =>
      ['.', 'local', ...globSync(VERSION_PREFIXES, { cwd: dir })].map((it) => join(dir, it)),
    ),
  ]
  const credentials = realPaths(prefixes.flatMap(credentialFilesOf)).filter(
    (path) => isVisible(path) && statOf(path)?.isFile(),
  )

  return [
    // A toolchain may have been removed a moment ago.
    layers.map(({ path, isShown }) =>
      isShown ? ['--ro-bind-try', path, path] : ['--tmpfs', path],
    ),
    [...links]
      .filter(([link]) => !isVisible(link) && !contains('/etc', link))
      .map(([link, text]) => ['--symlink', text, link]),
    credentials.map((path) => readOnly(emptyFileFor(path), path)),
    layers.filter((it) => !it.isShown).map(({ path }) => ['--remount-ro', path]),
    readOnly(sandboxEtc(), '/etc'),
  ].flat(2)
}

function realMount(dir: string): string {
  const real = realPathOf(dir)
  if (!real) throw new Error(`${dir} does not exist. Remove it from REMIT_SANDBOX_MOUNTS.`)
  return real
}

/** What to mount and what to cover, outermost first, without paths that change nothing. */
function mountLayers(shown: string[], hidden: string[]): { path: string; isShown: boolean }[] {
  const layers: { path: string; isShown: boolean }[] = []
  const all = [
    ...shown.map((path) => ({ path, isShown: true })),
    ...hidden.map((path) => ({ path, isShown: false })),
  ]
  for (const next of all.toSorted((a, b) => a.path.length - b.path.length)) {
    const around = layers.findLast(({ path }) => contains(path, next.path))
    if (next.isShown !== (around?.isShown ?? false)) layers.push(next)
  }
  return layers
}

function credentialFilesOf(prefix: string): string[] {
  // Maven's own settings, and the copies that people keep beside them.
  const settings = namesIn(`${prefix}/conf`).filter((name) => name.includes('settings'))
  const files = [...CREDENTIAL_FILES, ...settings.map((name) => `conf/${name}`)]
  return files.map((file) => `${prefix}/${file}`)
}

/** Maven does not start if its settings are not XML. */
function emptyFileFor(path: string): string {
  return path.endsWith('.xml') ? join(OWN_SUPPORT, 'empty-settings.xml') : join(OWN_ETC, 'empty')
}

/** The top-level directories under which Remit mounts things. An image's own are left out. */
const RESERVED = new Set(
  ['/proc', '/dev', '/tmp', RUN_DIR, MIRROR_OBJECTS, PREPARED, INSIDE].map(
    (path) => path.split('/')[1],
  ),
)

/** Shows an image read-only, with the host's git. Its symlinks are not followed. */
function imageMounts({ rootDir, programsDir }: Image): string[] {
  // Bound as a whole, the root would have no place for /slot.
  const entries = readdirSync(rootDir, { withFileTypes: true })
  return [
    ...entries.flatMap((entry) => {
      const [source, target] = [join(rootDir, entry.name), `/${entry.name}`]
      if (RESERVED.has(entry.name)) return []
      if (entry.isSymbolicLink()) return ['--symlink', readlinkSync(source), target]
      return readOnly(source, target)
    }),
    ...OWN_FILES.flatMap((name) => readOnly(join(OWN_ETC, name), `/etc/${name}`)),
    ...readOnly(programsDir, HOST_PROGRAMS),
  ]
}

function readOnly(source: string, target: string): string[] {
  return ['--ro-bind', source, target]
}
