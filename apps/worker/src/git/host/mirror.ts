// The worker's bare copy of each repository. Sandboxes read its objects, and never write to it.
import { hash, randomUUID } from 'node:crypto'
import { existsSync, readdirSync, renameSync } from 'node:fs'
import { readdir, readFile, rename, rm, stat } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { makeCache, type Remote } from '@remit/core'
import { hasErrorCode, markUsed, namesIn, unusedIn } from '../../sandbox/host-paths.ts'
import { unlessAborted } from '../../waiting.ts'
import { commitId, fullRef } from '../formats.ts'
import { ensureBareRepository, GitError, hostGit, readObjects, type Git } from './host-git.ts'

/** Where a mirror keeps the mirrors of its submodules. */
const SUBMODULES = 'objects/submodules'

const KEEP_SUBMODULE_DAYS = 30
const MAX_PACKS = 40
const MAX_PINS = 200
const REPACK_TIMEOUT_SECONDS = 30 * 60
const TRASH_SUFFIX = '.condemned'

/** Longer than every timeout, so the process that made the file has died. */
const ABANDONED_AFTER_MS = 6 * 60 * 60 * 1000

const FETCH = [
  'fetch',
  '--quiet',
  '--no-tags',
  '--no-write-fetch-head',
  '--no-auto-maintenance',
  '--no-recurse-submodules',
  '--stdin',
]

/** This worker's copy of a repository's objects. It gets objects only from the remote. */
export interface Mirror {
  dir: string
  objectsDir: string
  /** Maps each of these full refs that the remote has right now to its commit. */
  fetch(remote: Remote, refs: string[], signal?: AbortSignal): Promise<Map<string, string>>
  isEmpty(): boolean
  /** Whether a recent fetch had this commit as a tip. It starts no process. */
  hasFetched(commit: string): boolean
  /** Uses the network only if one is absent. Throws `GitError` if the remote cannot supply it. */
  fetchCommits(remote: Remote, commits: string[], signal?: AbortSignal): Promise<void>
  /** A mirror for one of its submodules. It lies in `objectsDir`, where sandboxes can read it. */
  submodule(key: string): Promise<Mirror>
  removeSubmodule(key: string): Promise<void>
}

export function makeMirrors(dir: string): (repository: string) => Promise<Mirror> {
  const mirrors = new Map<string, Mirror>()
  return async (repository) => {
    const mirror = mirrors.get(repository) ?? makeMirror(resolve(dir, directoryName(repository)))
    mirrors.set(repository, mirror)
    markUsed(mirror.dir)
    await ensureBareRepository(mirror.dir)
    return mirror
  }
}

function directoryName(repository: string): string {
  const digest = hash('sha256', repository).slice(0, 16)
  return `${repository.replace(/\W+/g, '-').slice(-60)}-${digest}.git`
}

function makeMirror(dir: string): Mirror {
  let firstDownload: Promise<unknown> | null = null
  let maintaining: Promise<void> | null = null
  const submodulesDir = join(dir, SUBMODULES)
  const isEmpty = () => readdirSync(join(dir, 'refs/pins')).length === 0
  const hasFetched = (commit: string) => existsSync(join(dir, 'refs/pins', commitId(commit)))

  /** Downloads run in parallel, except the first: several would each fetch the whole repository. */
  async function download<T>(run: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const isFirst = isEmpty()
    if (isFirst && firstDownload) {
      await unlessAborted(firstDownload, signal)
      return download(run, signal)
    }
    const running = run()
    if (isFirst) firstDownload = running.catch(() => {}).finally(() => (firstDownload = null))
    const result = await running
    // A failure only leaves the mirror slower, and the next download tries again.
    maintaining ??= maintainMirror(dir)
      .catch(() => {})
      .finally(() => (maintaining = null))
    return result
  }

  return {
    dir,
    objectsDir: join(dir, 'objects'),
    async fetch(remote, refs, signal) {
      // A missing ref fails a fetch, but a pattern may match nothing. Other matches are dropped.
      const sources = refs.map((ref) => `${fullRef(ref)}*`)
      const commits = await download(() => fetchAndPin(dir, remote, sources, signal), signal)
      return new Map(refs.flatMap((ref, index) => (commits[index] ? [[ref, commits[index]]] : [])))
    },
    isEmpty,
    hasFetched,
    async fetchCommits(remote, commits, signal) {
      const absent = await absentCommits(
        dir,
        commits.filter((it) => !hasFetched(it)),
        signal,
      )
      if (absent.length > 0) await download(() => fetchById(dir, remote, absent, signal), signal)
    },
    submodule: makeMirrors(submodulesDir),
    removeSubmodule: (key) => remove(join(submodulesDir, directoryName(key))),
  }
}

async function absentCommits(dir: string, commits: string[], signal?: AbortSignal) {
  if (commits.length === 0) return []
  const input = commits.map((commit) => `${commitId(commit)}\n`).join('')
  const { stdout } = await hostGit(dir, ['cat-file', '--batch-check'], { input, signal })
  return commits.filter((commit) => stdout.includes(`${commit} missing`))
}

async function fetchById(dir: string, remote: Remote, commits: string[], signal?: AbortSignal) {
  try {
    await fetchAndPin(dir, remote, commits, signal)
  } catch (error) {
    if (!(error instanceof GitError && error.message.includes('unadvertised object'))) throw error
    // A server on git's first protocol serves only the tips of refs.
    await fetchAndPin(dir, remote, ['refs/heads/*', 'refs/pull/*'], signal)
    await fetchAndPin(dir, remote, commits, signal)
  }
}

/**
 * Each fetch writes its refs under a unique name, so no lock of another fetch can block it. They
 * are then moved to `refs/pins`, which tells the remote what it need not send again.
 */
async function fetchAndPin(
  dir: string,
  remote: Remote,
  sources: string[],
  signal?: AbortSignal,
): Promise<(string | null)[]> {
  if (sources.length === 0) return []
  const incoming = `refs/incoming/${randomUUID()}`
  const target = (index: number) => `${incoming}/${index}/tip`
  const input = sources
    .map((source, index) => `${source}:${target(index)}${source.endsWith('*') ? '*' : ''}\n`)
    .join('')
  try {
    await hostGit(dir, [...FETCH, '--', remote.url], { remote, input, signal })
    return await Promise.all(sources.map((_, index) => pin(dir, target(index))))
  } finally {
    await remove(join(dir, incoming))
  }
}

async function pin(dir: string, ref: string): Promise<string | null> {
  const content = await readFile(join(dir, ref), 'utf8').catch((error: unknown) => {
    if (hasErrorCode(error, 'ENOENT', 'EISDIR')) return null
    throw error
  })
  if (content === null) return null
  const commit = commitId(content.trim())
  await rename(join(dir, ref), join(dir, 'refs/pins', commit))
  return commit
}

/** Fetches all branches and tags. Returns them as a clone's `packed-refs` file would hold them. */
export async function fetchAllRefs(mirror: Mirror, remote: Remote, signal: AbortSignal) {
  const args = ['ls-remote', '--heads', '--tags', '--refs', '--', remote.url]
  const { stdout } = await hostGit(mirror.dir, args, { remote, signal })
  const refs = [...stdout.toString().matchAll(/^(\w{40})\t(.+)$/gm)]
  await mirror.fetchCommits(remote, [...new Set(refs.map(([, id = '']) => id))], signal)
  return refs
    .map(([, id, ref = '']) => `${id} ${ref.replace(/^refs\/heads\//, 'refs/remotes/origin/')}\n`)
    .join('')
}

/** Removes stale files and joins packs. It keeps every object, since worktrees may use any. */
async function maintainMirror(dir: string): Promise<void> {
  const [packs, pins, incoming, imports] = await Promise.all([
    newestFirst(join(dir, 'objects/pack')),
    newestFirst(join(dir, 'refs/pins')),
    newestFirst(join(dir, 'refs/incoming')),
    newestFirst(join(dir, 'imports')),
  ])
  const unfinished = packs.filter(({ path }) => /\/(?:tmp_|\.tmp-)[^/]*$|\.keep$/.test(path))
  const abandoned = [...unfinished, ...incoming, ...imports].filter(
    ({ changedAtMs }) => changedAtMs < Date.now() - ABANDONED_AFTER_MS,
  )
  for (const { path } of [...abandoned, ...pins.slice(MAX_PINS)]) await remove(path)
  await removeUnusedMirrors(join(dir, SUBMODULES), KEEP_SUBMODULE_DAYS)
  if (packs.filter(({ path }) => path.endsWith('.pack')).length > MAX_PACKS) {
    // A geometric repack joins packs without asking what is reachable.
    await hostGit(dir, ['repack', '-d', '-n', '-q', '--geometric=2', '--no-write-bitmap-index'], {
      timeoutSeconds: REPACK_TIMEOUT_SECONDS,
    })
  }
}

async function newestFirst(dir: string) {
  const entries = await Promise.all(
    (await readdir(dir)).map(async (name) => {
      const path = join(dir, name)
      const stats = await stat(path).catch(() => null)
      return stats ? [{ path, changedAtMs: stats.mtimeMs }] : []
    }),
  )
  return entries.flat().toSorted((a, b) => b.changedAtMs - a.changedAtMs)
}

/** Returns how many were removed. A repository that is needed again is fetched again. */
export async function removeUnusedMirrors(dir: string, days: number): Promise<number> {
  for (const name of unusedIn(dir, /\.git$/, days)) {
    renameSync(join(dir, name), join(dir, `${name}-${Date.now()}${TRASH_SUFFIX}`))
  }
  const trash = namesIn(dir).filter((name) => name.endsWith(TRASH_SUFFIX))
  for (const name of trash) await remove(join(dir, name))
  return trash.length
}

const remove = (path: string) => rm(path, { recursive: true, force: true })

const MAX_FILE_BYTES = 16 * 1024 ** 2
const MAX_BATCH_BYTES = 2 * MAX_FILE_BYTES

/** The tracked files of one commit, read from the mirror. */
export interface Files {
  paths: string[]
  has(path: string): boolean
  /** Empty for a file that is absent, or over 16 MiB. Reads that start together share a process. */
  read(path: string): Promise<string>
}

export async function filesOf({ dir }: Pick<Mirror, 'dir'>, commit: string): Promise<Files> {
  const { stdout } = await hostGit(dir, ['ls-tree', '-r', '-l', '-z', commitId(commit)])
  const blobs = new Map<string, { id: string; bytes: number }>()
  for (const line of stdout.toString().split('\0')) {
    const [, id, size, path] = /^\d+ blob (\w+) +(\d+)\t(.*)$/s.exec(line) ?? []
    if (id && path) blobs.set(path, { id, bytes: Number(size) })
  }
  const texts = makeCache<string>(() => Infinity)
  const git: Git = (...call) => hostGit(dir, ...call)
  let open: { ids: string[]; bytes: number; objects: ReturnType<typeof readObjects> } | undefined

  function openBatch() {
    const ids: string[] = []
    const objects = setImmediate().then(() => {
      if (open?.ids === ids) open = undefined
      return readObjects({ git }, ids)
    })
    return { ids, bytes: 0, objects }
  }

  async function read(path: string) {
    const blob = blobs.get(path)
    if (!blob || blob.bytes > MAX_FILE_BYTES) return ''
    if (!open || open.bytes + blob.bytes > MAX_BATCH_BYTES) open = openBatch()
    open.ids.push(blob.id)
    open.bytes += blob.bytes
    return new TextDecoder().decode((await open.objects)(blob.id))
  }

  return {
    paths: [...blobs.keys()],
    has: (path) => blobs.has(path),
    read: (path) => texts.get(path, () => read(path)),
  }
}

/** An entry of .gitmodules. */
export interface Submodule {
  name: string
  path: string
  url: string
  /** With `update = none`, git too leaves it out of a checkout. */
  isOptional: boolean
}

export async function readSubmodules(mirror: Mirror, commit: string): Promise<Submodule[]> {
  const blob = `--blob=${commitId(commit)}:.gitmodules`
  // Git exits with 1 if the file is absent or cannot be parsed.
  const args = ['config', blob, '--no-includes', '-z', '--get-regexp', '^submodule']
  const { stdout } = await hostGit(mirror.dir, args, { mayDecline: true })
  const sections = new Map<string, Map<string, string>>()
  for (const setting of stdout.toString().split('\0')) {
    const [, name, key, value] = /^submodule\.(.+)\.(\w+)\n(.*)$/.exec(setting) ?? []
    if (!name || !key || !value) continue
    sections.set(name, (sections.get(name) ?? new Map<string, string>()).set(key, value))
  }
  return [...sections].flatMap(([name, settings]) => {
    const { path, url, update } = Object.fromEntries(settings)
    if (!path || !url) return []
    return { name, path: path.replace(/\/+$/, ''), url, isOptional: update === 'none' }
  })
}

/** Whether two commits differ in a path that matches. */
export async function differIn(mirror: Mirror, commits: [string, string], pathspecs: string[]) {
  if (commits[0] === commits[1]) return false
  const args = ['diff-tree', '-r', '--quiet', ...commits.map(commitId), '--', ...pathspecs]
  return (await hostGit(mirror.dir, args, { mayDecline: true })).declined
}

/** Null unless the commit has a submodule at that path. */
export async function pinnedCommit(mirror: Mirror, commit: string, path: string) {
  const args = ['--literal-pathspecs', 'ls-tree', commitId(commit), '--', path]
  const { stdout } = await hostGit(mirror.dir, args)
  return /^160000 commit (\w{40})\t/.exec(stdout.toString())?.[1] ?? null
}
