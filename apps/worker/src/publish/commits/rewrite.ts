// Reads the unpublished commits of an imported bundle, and writes others in their place.
import type { GitIdentity } from '@remit/core'
import { commitId, parseBundle, type Work } from '../../git/formats.ts'
import { hostGit } from '../../git/host/host-git.ts'
import type { Mirror } from '../../git/host/mirror.ts'
import type { Imported } from '../../git/host/scratch.ts'
import type { Rewritten } from '../../git/sandboxed/amend.ts'
import { listNewCommits } from '../check/commits.ts'

/** Somebody's part in a commit. `time` is as git stores it. */
export interface Signature extends GitIdentity {
  time: string
}

export interface CommitFields {
  tree: string
  parents: string[]
  author: Signature
  committer: Signature
  message: string
}

export interface NewCommit extends CommitFields {
  id: string
  isSigned: boolean
  /** It was not made in the worktree, as with a fork's commits. Only the remote fills the mirror. */
  isFromRemote: boolean
}

/** Every commit of the import that is not in `published`, oldest first. */
export async function readNewCommits(imported: Imported, mirror: Mirror, published: string[]) {
  const commits = await listNewCommits(imported, published)
  const input = commits.map(({ id }) => id).join('\n')
  const inMirror = await hostGit(mirror.dir, ['cat-file', '--batch-check'], { input })
  return commits.map(({ id, text }): NewCommit => {
    const isFromRemote = inMirror.stdout.includes(`${id} commit`)
    return { id, isFromRemote, ...parseCommit(text) }
  })
}

export function parseCommit(text: string): CommitFields & { isSigned: boolean } {
  const end = text.includes('\n\n') ? text.indexOf('\n\n') : text.length
  const lines = text.slice(0, end).split('\n')
  const values = (name: string) =>
    lines.flatMap((line) => (line.startsWith(`${name} `) ? line.slice(name.length + 1) : []))
  function signature(role: string): Signature {
    const [, name = '', email = '', time = ''] =
      /^([^<]*?) ?<([^>]*)> (.*)$/s.exec(values(role)[0] ?? '') ?? []
    return { name, email, time }
  }
  // Git reads as parents only the lines that follow the tree's.
  const afterParents = lines.findIndex((line, index) => index > 0 && !line.startsWith('parent '))
  return {
    tree: commitId(values('tree')[0] ?? ''),
    parents: values('parent').slice(0, afterParents - 1),
    author: signature('author'),
    committer: signature('committer'),
    message: text.slice(end + 2),
    isSigned: values('gpgsig').length > 0,
  }
}

export const formatIdentity = ({ name, email }: GitIdentity) =>
  `${name.replaceAll(/[<>\p{Cc}]/gu, ' ').trim()} <${email}>`

/** A commit object. Without `signature`, it is also what a signature of it covers. */
export function formatCommit(commit: CommitFields, signature?: string): Buffer {
  const { tree, parents, author, committer, message } = commit
  const headers = [
    `tree ${tree}`,
    ...parents.map((parent) => `parent ${parent}`),
    `author ${formatIdentity(author)} ${author.time}`,
    `committer ${formatIdentity(committer)} ${committer.time}`,
    ...(signature ? [`gpgsig ${signature.trimEnd().replaceAll('\n', '\n ')}`] : []),
  ]
  return Buffer.from(`${headers.join('\n')}\n\n${message}`)
}

export async function writeCommit({ git }: Imported, object: Buffer): Promise<string> {
  const { stdout } = await git(['hash-object', '-t', 'commit', '-w', '--stdin'], { input: object })
  return commitId(stdout.toString().trim())
}

/**
 * Calls `replace` for each commit, with its parents already replaced, and bundles the result.
 * `replace` returns the id of the commit that takes its place, which may be its own.
 */
export async function rewriteCommits(
  imported: Imported,
  work: Work,
  commits: NewCommit[],
  replace: (commit: NewCommit, hasNewParents: boolean) => Promise<string>,
): Promise<Rewritten> {
  const ids = new Map<string, string>()
  for (const commit of commits) {
    const parents = commit.parents.map((parent) => ids.get(parent) ?? parent)
    const hasNewParents = commit.parents.some((parent) => ids.has(parent))
    const id = await replace({ ...commit, parents }, hasNewParents)
    if (id !== commit.id) ids.set(commit.id, id)
  }
  const commit = ids.get(work.commit)
  if (!commit) return { ...work, ids }

  const needs = parseBundle(work.bundle)?.needs ?? []
  const input = [commit, ...needs.map((id) => `^${id}`), ...imported.lfs.values(), ''].join('\n')
  const packing = ['pack-objects', '-q', '--revs', '--thin', '--delta-base-offset', '--stdout']
  const { stdout: pack } = await imported.git(packing, { input })
  const header = [
    '# v2 git bundle',
    ...needs.map((id) => `-${id}`),
    ...imported.lfs.entries().map(([oid, blob]) => `${blob} refs/lfs/${oid}`),
    `${commit} HEAD\n\n`,
  ]
  return { commit, bundle: Buffer.concat([Buffer.from(header.join('\n')), pack]), ids }
}
