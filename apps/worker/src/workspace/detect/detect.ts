import { posix } from 'node:path'
import type { VerifyStep } from '@remit/core'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import type { Files } from '../files.ts'
import type { Need } from '../toolchains.ts'
import { cargo, go, java, make } from './compiled.ts'
import { javascript } from './javascript.ts'
import { directoryOf, quote, type Detector, type Project } from './project.ts'
import { python } from './python.ts'

const LANGUAGES = [javascript, python, go, cargo, java]

const MAX_DEPTH = 3
const MAX_DIRECTORIES = 100
/** Further projects are installed only when a change touches them. */
const MAX_PREPARED = 8

/** What these hold is not the repository's product. */
const SIDELINE =
  /^(?:\..*|_.*|docs?|documentation|website|examples?|samples?|demos?|bench(?:es|marks?)?|fuzz|tests?|testdata|e2e|.*fixtures?.*|templates?|vendor|third[_-]party|node_modules)$/i

export interface Detected {
  /** Commands that fetch package managers, to run before any `prepare`. */
  bootstrap: string[]
  prepare: string | null
  verify: VerifyStep[]
  needs: Need[]
  env: Record<string, string>
  /** Directories to put first on `PATH`. */
  path: string[]
}

interface Found extends Project {
  dir: string
  detector: Detector
}

/** Works out how a repository is installed and tested. It reads files, and runs none of them. */
export async function detect(files: Files): Promise<Detected> {
  const projects = await findProjects(files)
  const rootIsTested = projects.some(({ dir, verify }) => dir === '.' && verify)
  const prepared = projects
    .filter(({ dir }) => !rootIsTested || !dir.includes('/'))
    .slice(0, MAX_PREPARED)

  function verifyStep(project: Found): VerifyStep[] {
    const { dir, verify } = project
    if (!verify) return []
    const own = prepared.includes(project) ? [] : [project.prepare]
    const run = inDirectory(project, [...own, verify].filter(Boolean).join(' && '))
    if (dir === '.') return [{ run }]
    if (rootIsTested || own.length > 0) return [{ run, paths: [`${dir}/**`] }]
    // A file that belongs to no project, such as a shared schema, may matter to all of them.
    const others = projects.filter(
      (other) => !isWithin(dir, other.dir) && !isWithin(other.dir, dir),
    )
    const paths = [...new Set(others.map((other) => `!${other.dir}/**`))]
    return [paths.length > 0 ? { run, paths } : { run }]
  }

  const installs = prepared.flatMap((project) => {
    if (!project.prepare) return []
    const command = inDirectory(project, project.prepare)
    return project.dir === '.' ? command : `(${command})`
  })
  const hasRootVenv = projects.some(({ dir, hasVenv }) => dir === '.' && hasVenv)
  return {
    bootstrap: [...new Set(projects.flatMap(({ bootstrap }) => bootstrap ?? []))],
    prepare: installs.join(' && ') || null,
    verify: projects.flatMap(verifyStep),
    needs: projects.flatMap(({ dir, needs }) => needs.map((tool) => ({ tool, dir }))),
    env: Object.fromEntries(projects.flatMap(({ env }) => Object.entries(env ?? {}))),
    path: hasRootVenv ? [`${WORKTREE}/.venv/bin`] : [],
  }
}

/** Outer directories come first. */
async function findProjects(files: Files): Promise<Found[]> {
  const found: Found[] = []
  let looked = 0
  for (const dir of candidateDirectories(files)) {
    const applies = (detector: Detector) =>
      detector.manifests.some((name) => files.has(posix.join(dir, name))) &&
      !found.some((outer) => covers(outer, detector, dir))
    const detectors = [...LANGUAGES, make].filter(applies)
    if (detectors.length === 0) continue
    if (++looked > MAX_DIRECTORIES) break

    const directory = directoryOf(files, dir)
    const here: Found[] = []
    for (const detector of detectors) {
      // A Makefile's `test` often needs linters that nothing installs, so it is the last resort.
      if (detector === make && here.some(({ verify }) => verify)) continue
      const project = await detector.detect(directory)
      if (project) here.push({ ...project, dir, detector })
    }
    // Beside a project with tests, a manifest with none is there for a formatter or the like.
    const tested = here.filter(({ verify, detector }) => verify && detector !== make)
    const isWorthInstalling = here.some(({ verify }) => verify) || !found.some(isTestedRoot)
    found.push(...(tested.length > 0 ? tested : isWorthInstalling ? here : []))
  }
  // A Makefile at the root tests everything, and the projects below it only need installing.
  const byMake = found.some(({ dir, detector }) => dir === '.' && detector === make)
  return found.map((it) => (byMake && it.dir !== '.' ? { ...it, verify: undefined } : it))
}

const isTestedRoot = ({ dir, verify, detector }: Found) =>
  dir === '.' && Boolean(verify) && detector !== make

/** Whether `outer` already builds what `detector` would find in `dir`. */
function covers(outer: Found, detector: Detector, dir: string): boolean {
  if (!isWithin(dir, outer.dir)) return false
  return detector === make ? Boolean(outer.verify) : outer.detector === detector && outer.ownsNested
}

function candidateDirectories({ paths }: Files): string[] {
  const manifests = new Set([...LANGUAGES, make].flatMap((detector) => detector.manifests))
  const dirs = paths
    .filter((path) => manifests.has(posix.basename(path)))
    .map((path) => path.split('/').slice(0, -1))
    .filter((parts) => parts.length <= MAX_DEPTH && !parts.some((part) => SIDELINE.test(part)))
    .toSorted((a, b) => a.length - b.length)
  return [...new Set(dirs.map((parts) => parts.join('/') || '.'))]
}

const isWithin = (dir: string, outer: string) => outer === '.' || `${dir}/`.startsWith(`${outer}/`)

function inDirectory({ dir, hasVenv }: Found, command: string): string {
  if (dir === '.') return command
  const venv = hasVenv ? 'export PATH="$PWD/.venv/bin:$PATH" && ' : ''
  return `cd ${quote(dir.startsWith('-') ? `./${dir}` : dir)} && ${venv}${command}`
}
