import { posix } from 'node:path'
import picomatch from 'picomatch'
import * as toml from 'smol-toml'
import YAML from 'yaml'
import type { Files } from '../../git/host/mirror.ts'
import { orUndefined } from '../../sandbox/host-paths.ts'
import type { Tool } from '../../sandbox/installations.ts'

/** How one directory is installed and tested. Its commands run in that directory. */
export interface Project {
  needs: Tool[]
  /** Fetches the package manager itself, unless the machine has a fitting one. */
  bootstrap?: string
  prepare?: string
  verify?: string
  /** The same, with a build moved from `prepare` to `verify`. A change then needs no new install. */
  buildingInVerify?: { prepare: string; verify: string }
  warmUp?: WarmUp
  /** Its commands expect `.venv/bin` on `PATH`. */
  hasVenv?: boolean
  env?: Record<string, string>
  /** Whether it also builds this subdirectory, which is then not a separate project. */
  owns(dir: string): boolean
}

/** A command that runs no test, and fills caches that are right for any other commit too. */
export interface WarmUp {
  run: string
  /** Directories in the sandbox. A detector may give them relative to the project. */
  caches: string[]
}

/** A directory's files by relative path, and the repository's CI workflows as one text. */
export interface Directory extends Files {
  workflows(): Promise<string>
}

export interface Detector {
  /** A directory with none of these files is not looked at. */
  manifests: string[]
  detect(directory: Directory): Promise<Project | null>
}

const MAX_WORKFLOWS = 20
const MAX_DEPTH = 3

/** Directories whose manifests are ignored. */
const NOT_A_PROJECT =
  /^(?:\..*|_.*|docs?|documentation|website|examples?|samples?|demos?|bench(?:es|marks?)?|fuzz|tests?|testdata|e2e|.*fixtures?.*|templates?|vendor|third[_-]party|node_modules)$/i

/** The directories that have one of these files and may hold a project. Outer ones come first. */
export function directoriesWith({ paths }: Files, manifests: string[]): string[] {
  const names = new Set(manifests)
  const dirs = paths
    .filter((path) => names.has(posix.basename(path)))
    .map((path) => path.split('/').slice(0, -1))
    .filter((parts) => parts.length <= MAX_DEPTH && !parts.some((part) => NOT_A_PROJECT.test(part)))
    .toSorted((a, b) => a.length - b.length)
  return [...new Set(dirs.map((parts) => parts.join('/') || '.'))]
}

export const isWithin = (path: string, dir: string) =>
  dir === '.' || `${path}/`.startsWith(`${dir}/`)

/** `a/b/c` gives `a` and `a/b`. */
export const parentsOf = (path: string) =>
  Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index))

/** Matches a workspace's members, and what is inside them. `!glob` takes members out. */
export function memberMatcher(globs: string[]): (dir: string) => boolean {
  const clean = globs.map((glob) => glob.replace(/^(!?)\.\//, '$1').replace(/\/+$/, ''))
  const listed = clean.filter((glob) => glob && !glob.startsWith('!'))
  const ignore = clean.flatMap((glob) => (/^!./.test(glob) ? glob.slice(1) : []))
  const patterns = listed.flatMap((glob) => [glob, `${glob}/**`])
  const matches = picomatch(patterns, { ignore })
  return (dir) => matches(dir)
}

export function directoryOf(files: Files, dir: string): Directory {
  const prefix = dir === '.' ? '' : `${dir}/`
  return {
    paths: files.paths
      .filter((path) => path.startsWith(prefix))
      .map((path) => path.slice(prefix.length)),
    has: (path) => files.has(posix.join(dir, path)),
    read: (path) => files.read(posix.join(dir, path)),
    async workflows() {
      const paths = files.paths.filter((path) => /^\.github\/workflows\/[^/]+\.ya?ml$/.test(path))
      const texts = await Promise.all(paths.slice(0, MAX_WORKFLOWS).map((path) => files.read(path)))
      return texts.join('\n')
    },
  }
}

/** One word for a shell. File names and versions come from the repository. */
export const quote = (word: string) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`

/** A broken manifest reads as empty. The package manager then says what is wrong with it. */
function lenient(parse: (text: string) => unknown) {
  return (text: string): unknown => orUndefined(() => parse(text)) ?? {}
}

export const parseJson = lenient(JSON.parse)
export const parseToml = lenient(toml.parse)
export const parseYaml = lenient((text) => YAML.parse(text, { logLevel: 'error' }))

export const namesDirectory = (text: string, dir: string) =>
  new RegExp(String.raw`(?<![\w-])${RegExp.escape(dir)}(?![\w-])`).test(text)

/** A tool that the project in `dir` is built with. `dir` is `.` for the repository's root. */
export interface Need {
  tool: Tool
  dir: string
}
