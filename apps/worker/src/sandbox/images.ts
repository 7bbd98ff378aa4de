// A worker's images: each is pinned to a digest, pulled once, and checked before it is used.
import { existsSync, renameSync } from 'node:fs'
import { chmod, lstat, mkdir, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { loadOnce } from '@remit/core'
import { execa } from 'execa'
import { z } from 'zod'
import { unlessAborted } from '../waiting.ts'
import type { Image } from './bwrap.ts'
import { trustedCertificates } from './certificates.ts'
import { findOnPath, markUsed, unusedIn } from './host-paths.ts'
import { copyHostPrograms } from './host-programs.ts'
import { HOME, HOST_PROGRAMS, NODE } from './inside/paths.ts'
import { execInSandbox, removeTree } from './sandbox.ts'
import { download, ImageError, lookUpDigest, type SkopeoSettings } from './skopeo.ts'
import { OWN_FILES } from './system-etc.ts'
import { HOME_BINS, INSTALL_IN_HOME, SUPPORT } from './toolchains.ts'

const CHECK_SECONDS = 60

/** About two minutes. */
const RETRIES = 7

/** What Remit itself starts in an image. */
const NEEDED_PROGRAMS = ['bash', 'sh', 'cat', 'sleep']

const UMOCI = '/remit/umoci'

/** Named pipes are deleted: two sandboxes could talk through one, even in a read-only root. */
const UNPACK = `
  ${UMOCI} --log=error raw unpack --rootless --image layout:image root &&
  find root -type d ! -perm -700 -exec chmod u+rwx {} ';' -o -type p -delete`

export interface Images extends AsyncDisposable {
  /** The digest that a name has now. It pulls nothing. */
  lookUp(name: string, signal: AbortSignal): Promise<string>
  /**
   * The image with this digest, or without one, the image that the name has now. Rejects with an
   * `ImageError` that names the fix. The signal ends the wait, but not a pull, which others share.
   */
  open(wanted: { name: string; digest?: string }, signal: AbortSignal): Promise<Image>
  /** Returns how many were removed. One that is needed again is pulled again. */
  removeUnused(days: number): Promise<number>
}

interface Tools {
  programsDir: string
  skopeo: SkopeoSettings
}

/** Images go in `dir`, which no other process may be using. */
export function makeImages(dir: string, retries = RETRIES): Images {
  const scratch = join(dir, 'scratch')
  const stopping = new AbortController()
  /** By digest: those that are being pulled, or have passed the check. */
  const opened = new Map<string, Promise<Image>>()
  const dirOf = (digest: string) => join(dir, digest.replace(':', '-'))
  // A worker that was killed left this. If its skopeo is still writing, it goes at the next start.
  const clearing = existsSync(scratch) ? removeTree(scratch).catch(() => {}) : null
  const settingUp = loadOnce(setUp)

  async function scratchDir() {
    await clearing
    // An image may hold programs that are setuid, so other users are kept out.
    await mkdir(scratch, { recursive: true, mode: 0o700 })
    return await mkdtemp(join(scratch, 'for-'))
  }

  async function setUp(): Promise<Tools> {
    const [programsDir, caFile] = [await scratchDir(), join(await scratchDir(), 'trusted.pem')]
    await copyHostPrograms(programsDir)
    await writeFile(caFile, trustedCertificates(process.env).join('\n'))
    return { programsDir, skopeo: { caFile, retries, signal: stopping.signal } }
  }

  async function pullAndCheck(name: string, digest: string) {
    const { programsDir, skopeo } = await tools()
    await using cleanup = new AsyncDisposableStack()
    const workDir = cleanup.adopt(await scratchDir(), removeTree)
    const imageDir = dirOf(digest)
    if (!existsSync(imageDir)) await rename(await pull(name, digest, workDir, skopeo), imageDir)
    const saved = JSON.parse(await readFile(join(imageDir, 'env.json'), 'utf8'))
    const env = imageEnv(z.array(z.string()).parse(saved))
    const image = { name, digest, rootDir: join(imageDir, 'root'), env, programsDir }
    await checkImage(image, workDir)
    return { ...image, env: { ...(await rustToolchainEnv(image, workDir)), ...env } }
  }

  function tools(): Promise<Tools> {
    findImageTools()
    return settingUp.get()
  }

  const lookUp = async (name: string, signal: AbortSignal) =>
    await lookUpDigest(name, { ...(await tools()).skopeo, signal })

  return {
    lookUp,

    async open({ name, digest: pinned }, signal) {
      const digest = pinned ?? (await lookUp(name, signal))
      signal.throwIfAborted()
      markUsed(dirOf(digest))
      const opening =
        opened.get(digest) ??
        pullAndCheck(name, digest).catch((error: unknown) => {
          opened.delete(digest)
          throw error
        })
      opened.set(digest, opening)
      return { ...(await unlessAborted(opening, signal)), name }
    },

    async removeUnused(days) {
      const unused = () => unusedIn(dir, /^sha256-/, days)
      if (unused().length === 0) return 0
      const trash = await scratchDir()
      // The check and the rename are synchronous, so no Run can open an image between them.
      const names = unused()
      for (const name of names) {
        renameSync(join(dir, name), join(trash, name))
        opened.delete(name.replace('-', ':'))
      }
      await removeTree(trash)
      return names.length
    },

    async [Symbol.asyncDispose]() {
      stopping.abort()
      await Promise.allSettled([clearing, settingUp.settled(), ...opened.values()])
      if (existsSync(scratch)) await removeTree(scratch)
    },
  }
}

/** Returns where umoci is. Throws, with the fix, if it or skopeo is not installed. */
function findImageTools(): string {
  const umoci = findOnPath('umoci')
  const missing = ['skopeo', 'umoci'].filter((program) => !findOnPath(program))
  if (umoci && missing.length === 0) return umoci
  throw new ImageError({
    what: `The repository's \`image\` needs ${missing.join(' and ')}, which the worker does not have.`,
    fix: `On Debian or Ubuntu, run: sudo apt-get install ${missing.join(' ')}`,
  })
}

/** Returns a new directory in `workDir`, which holds the image's `root` and `env.json`. */
async function pull(name: string, digest: string, workDir: string, skopeo: SkopeoSettings) {
  const [runDirPath, imageDir] = [join(workDir, 'unpacking'), join(workDir, 'image')]
  await Promise.all([mkdir(runDirPath), mkdir(imageDir)])
  const env = await download(name, digest, join(runDirPath, 'layout:image'), skopeo)
  await writeFile(join(imageDir, 'env.json'), JSON.stringify(env))

  // In a sandbox, no path or link in a layer can lead umoci to the machine's files.
  const files = { [UMOCI]: findImageTools() }
  const spec = { runDirPath, objectsDir: imageDir, mounts: [], hidden: [workDir], files }
  const { signal } = skopeo
  const { exitCode, stderr } = await execInSandbox(spec, ['sh', '-c', UNPACK], { signal })
  if (exitCode !== 0) {
    const fix = "Check that the worker's disk has room, or name another image."
    throw new ImageError({ what: `The image ${name} could not be unpacked.`, fix }, stderr)
  }
  await rename(join(runDirPath, 'root'), join(imageDir, 'root'))
  await makeMountPoints(join(imageDir, 'root'))
  // A directory with the final name counts as complete, so it must survive a power cut.
  await execa('sync', ['--file-system', imageDir])
  return imageDir
}

/**
 * Creates a plain file wherever Remit mounts one. bwrap cannot do that in a read-only root, and it
 * would follow a symlink there to the host's files.
 */
async function makeMountPoints(rootDir: string): Promise<void> {
  const etc = join(rootDir, 'etc')
  for (const dir of [rootDir, etc]) {
    const found = await lstat(dir).catch(() => null)
    if (!found?.isDirectory()) {
      await rm(dir, { force: true })
      await mkdir(dir)
    }
    await chmod(dir, 0o755)
  }
  for (const name of OWN_FILES) {
    await rm(join(etc, name), { recursive: true, force: true })
    await writeFile(join(etc, name), '', { flag: 'wx' })
  }
}

/** Starts Remit's Node in the image, as every command will, and looks for what it needs there. */
async function checkImage(image: Image, runDirPath: string): Promise<void> {
  const listMissing = `
    const dirs = process.env.PATH.split(':')
    const has = (name) => dirs.some((dir) => fs.existsSync(path.join(dir, name)))
    process.stdout.write(process.argv.slice(1).filter((name) => !has(name)).join(', '))`
  const argv = [NODE, '-e', listMissing, ...NEEDED_PROGRAMS]
  const { exitCode, stdout, stderr } = await execInImage(image, runDirPath, argv)
  if (exitCode === 0 && stdout.length === 0) return
  const [problem, fix] =
    exitCode === 0
      ? [`has no ${stdout.toString().slice(0, 100)} on its PATH`, 'Add bash and coreutils to it.']
      : whyNodeFails(stderr)
  throw new ImageError({ what: `The image ${image.name} ${problem}.`, fix }, stderr)
}

function whyNodeFails(stderr: string): [problem: string, fix: string] {
  const useDebian =
    'Use an image that is based on a recent Debian or Ubuntu, such as a "-slim" tag.'
  if (/execvp \S+ No such file|Error relocating|Error loading shared library/.test(stderr)) {
    const problem = "has no glibc, which Remit's Node needs. Alpine and other musl images have none"
    return [problem, useDebian]
  }
  const version = /version [`'](\S+)' not found/.exec(stderr)?.[1]
  if (version) return [`is too old for Remit's Node, which needs ${version}`, useDebian]
  const library = /error while loading shared libraries: ([^\s:]+)/.exec(stderr)?.[1]
  if (library) return [`has no ${library}, which Remit's Node needs`, 'Add that library to it.']
  return ["cannot start Remit's Node", useDebian]
}

/** Selects the image's only Rust toolchain, or rustup would try to install another. */
async function rustToolchainEnv(image: Image, runDirPath: string): Promise<Record<string, string>> {
  if (!image.env.RUSTUP_HOME) return {}
  const list = ['sh', '-c', 'cd "$RUSTUP_HOME/toolchains" && echo *']
  const { stdout } = await execInImage(image, runDirPath, list)
  const name = stdout.toString().trim()
  return /^[\w.-]+$/.test(name) ? { RUSTUP_TOOLCHAIN: name } : {}
}

const execInImage = (image: Image, runDirPath: string, argv: string[]) =>
  execInSandbox({ runDirPath, objectsDir: runDirPath, mounts: [], image, env: image.env }, argv, {
    signal: AbortSignal.timeout(CHECK_SECONDS * 1000),
  })

/** What Docker gives an image that sets none. */
const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'

/** The sandbox's own programs and our `corepack` come before the image's. */
const FIRST_ON_PATH = [...HOME_BINS, SUPPORT]

/**
 * Each tells a tool where to write, and the root is read-only. Without it, the tool writes under
 * the home. The official rust, golang, maven and ruby images set some.
 */
const OUTPUT_VARIABLES = new RegExp(
  `^(?:${[
    'HOME|TMPDIR|XDG_(?:CACHE|CONFIG|DATA|STATE)_HOME',
    'CARGO_(?:HOME|TARGET_DIR|INSTALL_ROOT)|GO(?:PATH|BIN|CACHE|MODCACHE)',
    'MAVEN_CONFIG|GRADLE_USER_HOME',
    'NPM_CONFIG_(?:CACHE|PREFIX)|PNPM_HOME|YARN_(?:CACHE|GLOBAL)_FOLDER|COREPACK_HOME',
    '(?:PIP|UV|POETRY)_CACHE_DIR|UV_(?:TOOL_DIR|TOOL_BIN_DIR|PROJECT_ENVIRONMENT)',
    'BUNDLE_(?:APP_CONFIG|BIN|PATH)|COMPOSER_(?:HOME|CACHE_DIR)|NUGET_PACKAGES|PUB_CACHE',
  ].join('|')})$`,
  'i',
)

/** The variables of commands in an image, from the `NAME=value` lines of its `Env`. */
export function imageEnv(lines: readonly string[]): Image['env'] {
  const given = Object.fromEntries(
    lines.flatMap((line) => {
      const [, name, value = ''] = /^([^=\0]+)=([^\0]*)$/.exec(line) ?? []
      return name && !OUTPUT_VARIABLES.test(name) ? [[name, value]] : []
    }),
  )
  const { PATH = DEFAULT_PATH, GEM_HOME, GEM_PATH } = given
  // rustup's installer leaves its toolchains in the home of the user who built the image.
  const rustup = /(?:^|:)([^:]*)\/\.cargo\/bin(?::|$)/.exec(PATH)?.[1]
  return {
    ...(rustup && { RUSTUP_HOME: `${rustup}/.rustup` }),
    ...given,
    ...INSTALL_IN_HOME,
    // Ruby's default is in the root too. A final colon keeps the gems that come with Ruby.
    ...(GEM_HOME && { GEM_HOME: `${HOME}/.local`, GEM_PATH: `${GEM_HOME}:${GEM_PATH ?? ''}` }),
    PATH: [...FIRST_ON_PATH, PATH, `${HOST_PROGRAMS}/bin`].join(':'),
  }
}
