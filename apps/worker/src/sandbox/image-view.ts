// An image as a sandbox's root. It is untrusted, so the host follows none of its links.
import { readdirSync, readlinkSync } from 'node:fs'
import { chmod, lstat, mkdir, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { OWN_ETC } from './copy-etc.ts'
import * as paths from './inside/paths.ts'
import { readOnly } from './system-view.ts'
import { HOME_BINS, INSTALL_IN_HOME, SUPPORT } from './toolchains.ts'

const { HOME, HOST_PROGRAMS, NODE } = paths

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

/** The top-level names under which Remit mounts things. The image's own are left out. */
const RESERVED = new Set(
  ['/proc', '/dev', '/tmp', ...Object.values(paths)].map((path) => path.split('/')[1]),
)

/** They name the sandbox's user and host. */
const OWN_FILES = ['hosts', 'passwd', 'group', 'nsswitch.conf']

/** What Docker gives an image that sets none. */
const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'

/** What a sandbox installs for itself comes before the image's programs, and so does our `corepack`. */
const FIRST_ON_PATH = [...HOME_BINS, SUPPORT]

/**
 * Each tells a tool where to write, and the root is read-only. Without it, the tool writes under the
 * home. The official rust, golang, maven and ruby images set some.
 */
const WRITTEN_TO = new RegExp(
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
      return name && !WRITTEN_TO.test(name) ? [[name, value]] : []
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

/**
 * Makes a plain file wherever `imageView` mounts one. bwrap cannot, in a read-only root, and it
 * would follow a link there while it still sees the machine.
 */
export async function makeMountPoints(rootDir: string): Promise<void> {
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

/** The bwrap arguments that show an image, read-only. Of the machine they show only Node and git. */
export function imageView({ rootDir, programsDir }: Image): string[] {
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
    ...readOnly(process.execPath, NODE),
    ...readOnly(join(import.meta.dirname, 'support'), SUPPORT),
    ...readOnly(programsDir, HOST_PROGRAMS),
  ]
}
