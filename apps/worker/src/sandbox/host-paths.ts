import { globSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { realpathSync, statSync } from 'node:fs'
import { dirname, isAbsolute, join, resolve } from 'node:path'

// Looking around the machine, where any path may be missing or closed to this user.

export const REMIT_ROOT = resolve(import.meta.dirname, '../../../..')

const MAX_LINKS = 40

function attempt<T>(look: () => T): T | undefined {
  try {
    return look()
  } catch {
    return undefined
  }
}

export const statOf = (path: string) => attempt(() => statSync(path, { throwIfNoEntry: false }))
export const lstatOf = (path: string) => attempt(() => lstatSync(path, { throwIfNoEntry: false }))
export const realPathOf = (path: string) => statOf(path) && attempt(() => realpathSync.native(path))
export const namesIn = (dir: string) => (statOf(dir) && attempt(() => readdirSync(dir))) ?? []
export const textOf = (file: string) => attempt(() => readFileSync(file, 'utf8')) ?? ''

export function realPaths(paths: readonly string[]): string[] {
  return [...new Set(paths.flatMap((path) => realPathOf(path) ?? []))]
}

export function newestFirst(dir: string, pattern: string): string[] {
  return (statOf(dir) ? globSync(pattern, { cwd: dir }) : [])
    .toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((path) => join(dir, path))
}

export function contains(dir: string, path: string): boolean {
  return path === dir || path.startsWith(dir.endsWith('/') ? dir : `${dir}/`)
}

export function outermost(paths: readonly string[]): string[] {
  return paths.filter((path) => !paths.some((other) => other !== path && contains(other, path)))
}

/** Each symbolic link on the way to `path`, with its text. */
export function linksTo(path: string): [link: string, target: string][] {
  const links: [string, string][] = []
  const names = path.split('/')
  let at = '/'
  for (let name; (name = names.shift()) !== undefined && links.length < MAX_LINKS;) {
    at = join(at, name)
    if (!lstatOf(at)?.isSymbolicLink()) continue
    const target = readlinkSync(at)
    links.push([at, target])
    names.unshift(...target.split('/'))
    at = isAbsolute(target) ? '/' : dirname(at)
  }
  return links
}

/** Changes when one of these files does, or when one of these directories gains or loses a name. */
export function stampOf(paths: readonly string[]): string {
  return paths.map((path) => statOf(path)?.ctimeMs).join()
}
