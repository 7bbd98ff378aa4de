import { globSync } from 'node:fs'
import { basename, delimiter, join } from 'node:path'
import { NODE_PREFIX } from './inside/paths.ts'

const newestFirst = (pattern: string, cwd: string) =>
  globSync(pattern, { cwd })
    .toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((path) => join(cwd, path))

/** Where packages put programs that they keep off the usual `PATH`. */
const SYSTEM_EXTRAS = newestFirst('{local/go,lib/go-*,lib/postgresql/*,pgsql-*}/bin', '/usr')

/** A mount's programs: those that the worker's own `PATH` picks, and then its usual places. */
export function toolchainEnv(mounts: readonly string[], workerPath = ''): Record<string, string> {
  const chosenIn = (dir: string) =>
    workerPath.split(delimiter).filter((entry) => join(entry, '/').startsWith(join(dir, '/')))
  const dirs = [
    ...mounts.flatMap((mount) => [
      ...chosenIn(mount),
      ...newestFirst('{shims,versions/node/*/bin}', mount),
      join(mount, 'bin'),
    ]),
    join(NODE_PREFIX, 'bin'),
    ...chosenIn('/usr'),
    ...['/usr/local', '/usr', '/'].flatMap((prefix) => [join(prefix, 'bin'), join(prefix, 'sbin')]),
    ...SYSTEM_EXTRAS,
  ]
  // Cargo's programs look for their toolchains in the home directory, which a sandbox has not got.
  const rustup = mounts.find((mount) => /^\.?rustup$/.test(basename(mount)))
  return { PATH: [...new Set(dirs)].join(':'), ...(rustup && { RUSTUP_HOME: rustup }) }
}
