import { posix } from 'node:path'
import { parse } from 'smol-toml'
import type { Files } from '../files.ts'
import type { Need } from '../toolchains.ts'

/** How one directory is installed and tested. Its commands run in that directory. */
export interface Project {
  needs: Need['tool'][]
  /** Fetches the package manager itself, unless the machine has a fitting one. */
  bootstrap?: string
  prepare?: string
  verify?: string
  /** Its commands expect `.venv/bin` on `PATH`. */
  hasVenv?: boolean
  env?: Record<string, string>
  /** It builds the directories below it too, so their manifests are no projects of their own. */
  ownsNested: boolean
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

export function directoryOf(files: Files, dir: string): Directory {
  const prefix = dir === '.' ? '' : `${dir}/`
  return {
    paths: files.paths.flatMap((path) =>
      path.startsWith(prefix) ? path.slice(prefix.length) : [],
    ),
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
function lenient(read: (text: string) => unknown) {
  return (text: string): unknown => {
    try {
      return read(text)
    } catch {
      return {}
    }
  }
}

export const parseJson = lenient(JSON.parse)
export const parseToml = lenient(parse)
