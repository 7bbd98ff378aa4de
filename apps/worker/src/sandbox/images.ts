// A worker's images: each is pinned to a digest, pulled once, and checked before it is used.
import { addAbortListener } from 'node:events'
import { existsSync, readdirSync, renameSync, statSync, utimesSync } from 'node:fs'
import { mkdir, mkdtemp, readFile, rename, writeFile } from 'node:fs/promises'
import { delimiter, join } from 'node:path'
import { trustedCertificates } from '@remit/core/certificates'
import { execa } from 'execa'
import { z } from 'zod'
import { copyHostPrograms } from './host-programs.ts'
import { imageEnv, makeMountPoints, type Image } from './image-view.ts'
import { NODE } from './inside/paths.ts'
import { execInSandbox, removeSlot } from './sandbox.ts'
import { download, ImageError, lookUpDigest, type SkopeoSettings } from './skopeo.ts'

export type { Image } from './image-view.ts'
export { ImageError } from './skopeo.ts'

const DAY_MS = 86_400_000
const CHECK_SECONDS = 60

/** About two minutes. */
const RETRIES = 7

/** What Remit itself starts in an image. */
const NEEDED_PROGRAMS = ['bash', 'sh', 'cat', 'sleep']

const UMOCI = '/remit/umoci'

/** A pipe would let two sandboxes talk, even in a read-only root. */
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
  /** Returns how many went. One that is needed again is pulled again. */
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
  const opened = new Map<string, Promise<Omit<Image, 'name'>>>()
  const dirOf = (digest: string) => join(dir, digest.replace(':', '-'))
  // A worker that was killed left this. If its skopeo is still writing, it goes at the next start.
  const clearing = existsSync(scratch) ? removeSlot(scratch).catch(() => {}) : null
  let settingUp: Promise<Tools> | undefined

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
    const workDir = cleanup.adopt(await scratchDir(), removeSlot)
    const imageDir = dirOf(digest)
    if (!existsSync(imageDir)) {
      await rename(await pull(name, digest, workDir, skopeo), imageDir)
    }
    const lines = z
      .array(z.string())
      .parse(JSON.parse(await readFile(join(imageDir, 'env.json'), 'utf8')))
    const image = { digest, rootDir: join(imageDir, 'root'), env: imageEnv(lines), programsDir }
    await check({ ...image, name }, workDir)
    return { ...image, env: { ...(await soleRust({ ...image, name }, workDir)), ...image.env } }
  }

  function tools(): Promise<Tools> {
    findImageTools()
    return (settingUp ??= setUp().catch((error: unknown) => {
      settingUp = undefined
      throw error
    }))
  }

  const lookUp = async (name: string, signal: AbortSignal) =>
    await lookUpDigest(name, { ...(await tools()).skopeo, signal })

  return {
    lookUp,

    async open({ name, digest: pinned }, signal) {
      const digest = pinned ?? (await lookUp(name, signal))
      if (existsSync(dirOf(digest))) utimesSync(dirOf(digest), new Date(), new Date())
      const opening =
        opened.get(digest) ??
        pullAndCheck(name, digest).catch((error: unknown) => {
          opened.delete(digest)
          throw error
        })
      opened.set(digest, opening)
      const aborted = Promise.withResolvers<never>()
      using _listener = addAbortListener(signal, () => aborted.reject(signal.reason))
      return { ...(await Promise.race([opening, aborted.promise])), name }
    },

    async removeUnused(days) {
      const unused = () =>
        (existsSync(dir) ? readdirSync(dir) : []).filter(
          (name) =>
            name.startsWith('sha256-') &&
            statSync(join(dir, name)).mtimeMs < Date.now() - days * DAY_MS,
        )
      if (unused().length === 0) return 0
      const condemned = await scratchDir()
      // This looks and acts in one turn of the event loop, so an image cannot go as it is taken up.
      const names = unused()
      for (const name of names) {
        renameSync(join(dir, name), join(condemned, name))
        opened.delete(name.replace('-', ':'))
      }
      await removeSlot(condemned)
      return names.length
    },

    async [Symbol.asyncDispose]() {
      stopping.abort()
      await Promise.allSettled([clearing, settingUp, ...opened.values()])
      if (existsSync(scratch)) await removeSlot(scratch)
    },
  }
}

/** Returns where umoci is. Throws, with the fix, if it or skopeo is not installed. */
function findImageTools(): string {
  const find = (program: string) =>
    (process.env.PATH ?? '')
      .split(delimiter)
      .map((dir) => join(dir, program))
      .find((path) => existsSync(path))
  const umoci = find('umoci')
  const missing = ['skopeo', 'umoci'].filter((program) => !find(program))
  if (umoci && missing.length === 0) return umoci
  throw new ImageError({
    what: `The Policy's \`image\` needs ${missing.join(' and ')}, which the worker does not have.`,
    fix: `On Debian or Ubuntu, run: sudo apt-get install ${missing.join(' ')}`,
  })
}

/** Returns a new directory in `workDir`, which holds the image's `root` and `env.json`. */
async function pull(name: string, digest: string, workDir: string, skopeo: SkopeoSettings) {
  const [slotDir, imageDir] = [join(workDir, 'unpacking'), join(workDir, 'image')]
  await Promise.all([mkdir(slotDir), mkdir(imageDir)])
  const env = await download(name, digest, join(slotDir, 'layout:image'), skopeo)
  await writeFile(join(imageDir, 'env.json'), JSON.stringify(env))

  // In a sandbox, no path or link in a layer can lead umoci to the machine's files.
  const files = { [UMOCI]: findImageTools() }
  const spec = { slotDir, objectsDir: imageDir, mounts: [], hidden: [workDir], files }
  const { signal } = skopeo
  const { exitCode, stderr } = await execInSandbox(spec, ['sh', '-c', UNPACK], { signal })
  if (exitCode !== 0) {
    const fix = "Check that the worker's disk has room, or name another image."
    throw new ImageError({ what: `The image ${name} could not be unpacked.`, fix }, stderr)
  }
  await rename(join(slotDir, 'root'), join(imageDir, 'root'))
  await makeMountPoints(join(imageDir, 'root'))
  // Once it has its final name it is taken as whole, even after a power cut.
  await execa('sync', ['--file-system', imageDir])
  return imageDir
}

const probe = (image: Image, slotDir: string, argv: string[]) =>
  execInSandbox({ slotDir, objectsDir: slotDir, mounts: [], image, env: image.env }, argv, {
    signal: AbortSignal.timeout(CHECK_SECONDS * 1000),
  })

/** rustup would try to install what a `rust-toolchain.toml` names, even `stable`, in the read-only root. */
async function soleRust(image: Image, slotDir: string): Promise<Record<string, string>> {
  if (!image.env.RUSTUP_HOME) return {}
  const { stdout } = await probe(image, slotDir, [
    'sh',
    '-c',
    'cd "$RUSTUP_HOME/toolchains" && echo *',
  ])
  const name = stdout.toString().trim()
  return /^[\w.-]+$/.test(name) ? { RUSTUP_TOOLCHAIN: name } : {}
}

/** Starts Remit's Node in the image, as every command will, and looks for what it needs there. */
async function check(image: Image, slotDir: string): Promise<void> {
  const listMissing = `
    const dirs = process.env.PATH.split(':')
    const has = (name) => dirs.some((dir) => fs.existsSync(path.join(dir, name)))
    process.stdout.write(process.argv.slice(1).filter((name) => !has(name)).join(', '))`
  const { exitCode, stdout, stderr } = await probe(image, slotDir, [
    NODE,
    '-e',
    listMissing,
    ...NEEDED_PROGRAMS,
  ])
  if (exitCode === 0 && stdout.length === 0) return
  const [lack, fix] =
    exitCode === 0
      ? [`has no ${stdout.toString().slice(0, 100)} on its PATH`, 'Add bash and coreutils to it.']
      : whyNodeFails(stderr)
  throw new ImageError({ what: `The image ${image.name} ${lack}.`, fix }, stderr)
}

function whyNodeFails(said: string): [lack: string, fix: string] {
  const useDebian =
    'Use an image that is based on a recent Debian or Ubuntu, such as a "-slim" tag.'
  if (/execvp \S+ No such file|Error relocating|Error loading shared library/.test(said)) {
    return [
      "has no glibc, which Remit's Node needs. Alpine and other musl images have none",
      useDebian,
    ]
  }
  const version = /version [`'](\S+)' not found/.exec(said)?.[1]
  if (version) return [`is too old for Remit's Node, which needs ${version}`, useDebian]
  const library = /error while loading shared libraries: ([^\s:]+)/.exec(said)?.[1]
  if (library) return [`has no ${library}, which Remit's Node needs`, 'Add that library to it.']
  return ["cannot start Remit's Node", useDebian]
}
