// Temporary repositories on the host, for merges and for untrusted commits.
import { mkdtempDisposable, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { loadOnce } from '@remit/core'
import { commitId, MAX_BUNDLE_BYTES, parseBundle, splitNul, type Work } from '../formats.ts'
import { ensureBareRepository, GitError, hostGit, type Git } from './host-git.ts'
import { filesOf, type Files, type Mirror } from './mirror.ts'

/** A few bytes of pack can describe gigabytes of content, or a billion paths. */
const INSPECTION_LIMITS = { maxMemoryBytes: 1024 ** 3, maxOutputBytes: 8 * 1024 ** 2 }

/** These errors are the host's fault, so the commits are not called malformed. */
const MACHINE_FAULT = /No space left on device|Disk quota exceeded|Input\/output error/

/** A temporary repository that can read the mirror's objects. */
async function openScratch(mirror: Mirror) {
  await using cleanup = new AsyncDisposableStack()
  const { path: dir } = cleanup.use(await mkdtempDisposable(join(mirror.dir, 'imports/')))
  await ensureBareRepository(dir)
  await writeFile(join(dir, 'objects/info/alternates'), '../../../objects\n')
  const git: Git = (args, options) => hostGit(dir, args, options)
  const files = cleanup.move()
  return { git, dir, [Symbol.asyncDispose]: () => files.disposeAsync() }
}

export async function withScratch<T>(mirror: Mirror, use: (git: Git) => Promise<T>): Promise<T> {
  await using scratch = await openScratch(mirror)
  return await use(scratch.git)
}

/** The commits can never be accepted as they are. */
export class MalformedError extends Error {
  override name = 'MalformedError'
}

export interface Imported {
  commit: string
  /** The blobs that hold the content of new LFS files, by oid. They are not checked yet. */
  lfs: Map<string, string>
  dir: string
  /** Runs git where the commit and the mirror's objects are. */
  git: Git
  /** The same within limits, for a command that expands the commits. Throws `MalformedError`. */
  inspect: Git
  /** The commit's files. */
  files: () => Promise<Files>
}

/** Like `withScratch`, with the work imported. The bundle is untrusted. */
export async function withImport<T>(
  mirror: Mirror,
  work: Work,
  use: (imported: Imported) => Promise<T>,
): Promise<T> {
  await using held = holdImport(mirror, work)
  return await use(await held.imported)
}

interface SharedImport {
  mirror: Mirror
  commit: string
  imported: ReturnType<typeof openImport>
  holders: number
}

const sharedImports = new WeakMap<Work['bundle'], SharedImport>()

/** Until this is disposed of, each `withImport` of the same bundle uses one import. */
export function holdImport(mirror: Mirror, { commit, bundle }: Work) {
  const known = sharedImports.get(bundle)
  const shared =
    known?.holders && known.mirror === mirror && known.commit === commit
      ? known
      : { mirror, commit, imported: openImport(mirror, { commit, bundle }), holders: 0 }
  sharedImports.set(bundle, shared)
  shared.holders++
  const opened = shared.imported.catch(() => null)
  return {
    imported: shared.imported,
    async [Symbol.asyncDispose]() {
      if (--shared.holders === 0) await (await opened)?.[Symbol.asyncDispose]()
    },
  }
}

async function openImport(mirror: Mirror, { commit, bundle }: Work) {
  const parts = parseBundle(bundle)
  if (parts?.tip !== commit) throw new MalformedError('This is not a git bundle of that commit.')

  await using cleanup = new AsyncDisposableStack()
  const scratch = cleanup.use(await openScratch(mirror))
  const inspect: Git = (args, options) =>
    scratch.git(args, { ...options, ...INSPECTION_LIMITS }).catch((error: unknown) => {
      const isRefusal = error instanceof GitError && !MACHINE_FAULT.test(error.message)
      throw isRefusal ? new MalformedError(error.message) : error
    })
  const files = loadOnce(() => filesOf(scratch, commit)).get
  const imported = { ...scratch, commit, lfs: parts.lfs, inspect, files }
  await importPack(imported, parts.pack)
  cleanup.move()
  return imported
}

/**
 * `git fetch` would skip the object checks on a bundle. `--strict` also demands every object that
 * the pack refers to, and the mirror's history is whole, so the commit is connected.
 */
async function importPack({ git, inspect, commit }: Imported, pack: Buffer): Promise<void> {
  const limits = [`--max-input-size=${MAX_BUNDLE_BYTES}`, '--threads=1']
  await inspect(['index-pack', '--stdin', '--fix-thin', '--strict', ...limits], { input: pack })
  const { stdout } = await git(['cat-file', '--batch-check=%(objecttype)'], { input: commit })
  if (stdout.toString() !== 'commit\n') throw new MalformedError('The bundle lacks its commit.')
}

/** Merges two commits without a checkout. Returns the tree, and the paths that conflict. */
export async function tryMerge(git: Git, first: string, second: string) {
  const output = ['--write-tree', '-z', '--name-only', '--no-messages']
  const commits = [commitId(first), commitId(second)]
  const args = ['merge-tree', ...output, '--allow-unrelated-histories', ...commits]
  const { stdout } = await git(args, { mayDecline: true })
  const [tree = '', ...conflicts] = splitNul(stdout)
  return { tree: commitId(tree), conflicts }
}
