import { existsSync, globSync, lstatSync, readlinkSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, join, relative, resolve } from 'node:path'
import { NODE, NODE_PREFIX } from './inside/paths.ts'
import type { SandboxSpec } from './spec.ts'

const REMIT_ROOT = resolve(import.meta.dirname, '../../../..')
const OWN_ETC = join(import.meta.dirname, 'etc')

const TOP_LEVEL = ['/bin', '/sbin', '/lib', '/lib32', '/lib64']

/** What toolchains and TLS need of /etc. None of it holds a credential. */
const HOST_ETC = globSync([
  '/etc/{alternatives,ld.so.cache,localtime,os-release,protocols,services,mime.types,fonts}',
  '/etc/{ca-certificates,crypto-policies,ssl/certs,ssl/cert.pem,ssl/openssl.cnf}',
  '/etc/pki/{ca-trust,tls/certs,tls/cert.pem,tls/openssl.cnf}',
  '/etc/java*/{security,*.cfg,*.properties}',
])

/** Where package managers keep registry logins, relative to an installation prefix. */
const CREDENTIAL_FILES = [
  'etc/npmrc',
  'etc/yarnrc',
  'etc/gitconfig',
  'etc/pip.conf',
  'lib/node_modules/npm/npmrc',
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
]

/** pyenv and nvm keep a prefix for each version. */
const VERSION_PREFIXES = ['versions/*', 'versions/node/*']

/** The bwrap arguments that show the machine's programs, read-only, and nothing private. */
export function systemView(spec: SandboxSpec): string[] {
  const hidden = realPaths([REMIT_ROOT, homedir(), ...(spec.hidden ?? [])])
  // Outer directories go first, or they would cover what was masked in inner ones.
  const shown = [...new Set(['/usr', ...spec.mounts])].toSorted((a, b) => a.length - b.length)
  return [
    ...shown.flatMap((dir) => show(dir, hidden, spec.slotDir)),
    ...TOP_LEVEL.filter((path) => existsSync(path)).flatMap((path) =>
      lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : readOnly(path),
    ),
    ...HOST_ETC.flatMap((path) => ['--ro-bind-try', path, path]),
    ...['hosts', 'passwd', 'group', 'nsswitch.conf'].flatMap((name) =>
      readOnly(join(OWN_ETC, name), `/etc/${name}`),
    ),
    ...readOnly(process.execPath, NODE),
    ...showNpm(),
  ]
}

export function readOnly(source: string, target = source): string[] {
  return ['--ro-bind', source, target]
}

function show(dir: string, hidden: string[], slotDir: string): string[] {
  const [real] = realPaths([dir])
  if (!real) throw new Error(`${dir} does not exist. Remove it from REMIT_SANDBOX_MOUNTS.`)
  const covered = outermost(hidden.filter((path) => contains(real, path)))
  const isVisible = (path: string) =>
    contains(real, path) && !covered.some((cover) => contains(cover, path))
  if (realPaths([slotDir]).some(isVisible)) {
    throw new Error(`Every sandbox can read ${dir}. Move REMIT_DATA_DIR out of it.`)
  }
  const credentials = realPaths(
    ['.', 'local', ...globSync(VERSION_PREFIXES, { cwd: real })].flatMap((prefix) =>
      CREDENTIAL_FILES.map((file) => join(real, prefix, file)),
    ),
  ).filter((path) => isVisible(path) && lstatSync(path).isFile())
  const inside = (path: string) => join(dir, relative(real, path))
  return [
    ...readOnly(real, dir),
    ...credentials.flatMap((path) => readOnly(join(OWN_ETC, 'empty'), inside(path))),
    ...covered.flatMap((path) => ['--tmpfs', inside(path), '--remount-ro', inside(path)]),
  ]
}

/** An npm outside /usr, such as nvm's, is shown beside our Node without the home around it. */
function showNpm(): string[] {
  const dirs = [...(process.env.PATH ?? '').split(delimiter), dirname(process.execPath)]
  const cli = realPaths(dirs.map((dir) => join(dir, 'npm'))).find((path) =>
    path.endsWith('/bin/npm-cli.js'),
  )
  if (!cli || contains('/usr', cli)) return []
  const source = resolve(cli, '../..')
  const target = `${NODE_PREFIX}/lib/node_modules/npm`
  return [
    ...readOnly(source, target),
    ...(existsSync(join(source, 'npmrc'))
      ? readOnly(join(OWN_ETC, 'empty'), `${target}/npmrc`)
      : []),
    ...['npm', 'npx'].flatMap((name) => [
      '--symlink',
      `${target}/bin/${name}-cli.js`,
      `${NODE_PREFIX}/bin/${name}`,
    ]),
  ]
}

function realPaths(paths: string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path)))]
}

function outermost(dirs: string[]): string[] {
  return dirs.filter((dir) => !dirs.some((other) => other !== dir && contains(other, dir)))
}

function contains(dir: string, path: string): boolean {
  return join(path, '/').startsWith(join(dir, '/'))
}
