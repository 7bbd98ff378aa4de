import { posix } from 'node:path'
import type { VerifyStep } from '@remit/core'
import type { Files } from '../../git/host/mirror.ts'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import { cargo, go, java, make } from './compiled.ts'
import { javascript } from './javascript.ts'
import {
  directoriesWith,
  directoryOf,
  isWithin,
  namesDirectory,
  quote,
  type Detector,
  type Need,
  type WarmUp,
  type Project,
} from './project.ts'
import { python } from './python.ts'

const DETECTORS = [javascript, python, go, cargo, java, make]

const MAX_DIRECTORIES = 100
/** Further projects are installed only when a change touches them. */
const MAX_PREPARED = 8

interface Detected {
  /** Commands that fetch package managers, to run before any `prepare`. */
  bootstrap: string[]
  prepare: string | null
  verify: VerifyStep[]
  warmUps: WarmUp[]
  needs: Need[]
  env: Record<string, string>
  /** Directories to put first on `PATH`. */
  path: string[]
}

interface Found extends Project {
  dir: string
  detector: Detector
}

/**
 * Works out how a repository is installed and tested. It reads files, and runs none of them.
 * `runsOthers` says that hooks or the Policy's own commands will run in its checkouts too.
 */
export async function detect(files: Files, { runsOthers = false } = {}): Promise<Detected> {
  const found = await findProjects(files)
  // Another project, or another command, may need what the install builds.
  const mayMoveBuild = !runsOthers && found.length === 1
  const projects = found.map((it) => ({ ...it, ...(mayMoveBuild && it.buildingInVerify) }))
  const rootIsTested = projects.some(({ dir, verify }) => dir === '.' && verify)
  const prepared = projects
    .filter(({ dir }) => !rootIsTested || !dir.includes('/'))
    .slice(0, MAX_PREPARED)

  function verifyStep(project: Found): VerifyStep[] {
    const { dir, verify } = project
    if (!verify) return []
    const isAlike = (other: Found) => other.detector === project.detector
    const own = prepared.includes(project) ? [] : [project.prepare]
    const run = inDirectory(project, [...own, verify].filter(Boolean).join(' && '))
    if (dir === '.') return [{ run }]
    const isBesideRoot = rootIsTested && !projects.some((it) => it.dir === '.' && isAlike(it))
    if (isBesideRoot || own.length > 0) return [{ run, paths: [`${dir}/**`] }]
    // It may use the code of any project in its language, and any file that belongs to no project.
    const others = projects.filter(
      (other) => !isAlike(other) && !isWithin(dir, other.dir) && !isWithin(other.dir, dir),
    )
    const paths = [...new Set(others.map((other) => `!${other.dir}/**`))]
    return [paths.length > 0 ? { run, paths } : { run }]
  }

  const installs = prepared.flatMap((project) => {
    if (!project.prepare) return []
    const command = inDirectory(project, project.prepare)
    return project.dir === '.' ? command : `(${command})`
  })
  const venv = prepared.find(({ hasVenv }) => hasVenv)
  return {
    bootstrap: [...new Set(projects.flatMap(({ bootstrap }) => bootstrap ?? []))],
    prepare: installs.join(' && ') || null,
    verify: projects.flatMap(verifyStep),
    warmUps: prepared.flatMap(warmUpStep),
    needs: projects.flatMap(({ dir, needs }) => needs.map((tool) => ({ tool, dir }))),
    env: Object.fromEntries(projects.flatMap(({ env }) => Object.entries(env ?? {}))),
    path: venv ? [posix.join(WORKTREE, venv.dir, '.venv/bin')] : [],
  }
}

function warmUpStep(project: Found): WarmUp[] {
  const { dir, verify, warmUp } = project
  if (!verify || !warmUp) return []
  const caches = warmUp.caches.map((cache) => posix.resolve(WORKTREE, dir, cache))
  return [{ run: inDirectory(project, warmUp.run), caches }]
}

/** Outer directories come first. */
async function findProjects(files: Files): Promise<Found[]> {
  const found: Found[] = []
  let looked = 0
  const manifests = DETECTORS.flatMap((detector) => detector.manifests)
  const dirs = directoriesWith(files, manifests)
  // Read together they take one process, and each detector then finds its own in memory.
  const likely = dirs
    .slice(0, MAX_DIRECTORIES)
    .flatMap((dir) => manifests.map((name) => posix.join(dir, name)))
  await Promise.all(likely.filter((path) => files.has(path)).map((path) => files.read(path)))
  for (const dir of dirs) {
    const applies = (detector: Detector) =>
      detector.manifests.some((name) => files.has(posix.join(dir, name))) &&
      !found.some((outer) => covers(outer, detector, dir))
    const detectors = DETECTORS.filter(applies)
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
    found.push(...(tested.length > 0 ? tested : here))
  }
  if (found.length === 0) {
    // Python needs no manifest.
    const project = await python.detect(directoryOf(files, '.'))
    return project?.verify ? [{ ...project, dir: '.', detector: python }] : []
  }

  const byMake = found.find(({ dir, detector }) => dir === '.' && detector === make)
  const isRunByMake = ({ dir }: Found) => dir !== '.' && byMake?.owns(dir)
  const texts = await Promise.all(
    found.filter(({ verify }) => verify).map((project) => manifestsOf(files, project)),
  )
  // An install may fail, so a project with no tests gets one only if a project with tests names it.
  const isNeeded = ({ dir, verify }: Found) =>
    verify ||
    dir === '.' ||
    texts.length === 0 ||
    texts.some((text) => namesDirectory(text, posix.basename(dir)))
  return found.filter(isNeeded).map((it) => (isRunByMake(it) ? { ...it, verify: undefined } : it))
}

async function manifestsOf(files: Files, { dir, detector }: Found): Promise<string> {
  const paths = detector.manifests.map((name) => posix.join(dir, name))
  return (await Promise.all(paths.map((path) => files.read(path)))).join('\n')
}

/** Whether `outer` already builds what `detector` would find in `dir`. */
function covers(outer: Found, detector: Detector, dir: string): boolean {
  if (!isWithin(dir, outer.dir)) return false
  if (detector === make) return Boolean(outer.verify)
  return outer.detector === detector && outer.owns(posix.relative(outer.dir, dir))
}

function inDirectory({ dir, hasVenv }: Found, command: string): string {
  if (dir === '.') return command
  const venv = hasVenv ? 'export PATH="$PWD/.venv/bin:$PATH" && ' : ''
  return `cd ${quote(dir.startsWith('-') ? `./${dir}` : dir)} && ${venv}${command}`
}
