import { basename } from 'node:path'
import { MAX_UPLOAD_BYTES } from '@remit/api'
import type { LocalGit } from './local-git.ts'

const LIMIT = `${MAX_UPLOAD_BYTES / 1024 ** 2} MiB`

/** So that the same commit always has the same copy. */
const COPIER = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Remit'],
    [`GIT_${role}_EMAIL`, 'remit@localhost'],
    [`GIT_${role}_DATE`, '2000-01-01T00:00:00Z'],
  ]),
)

/** A commit with the same files and no history. No ref names it. */
export async function copyWithoutHistory(git: LocalGit, commit: string): Promise<string> {
  const args = ['commit-tree', '--no-gpg-sign', '-m', `The files of ${commit}`, `${commit}^{tree}`]
  return (await git.run('git', args, { env: COPIER })).stdout
}

/** Packs HEAD, and no other branch. `notes` say what the user might expect in it, and is not. */
export async function packRepository(git: LocalGit, maxBytes = MAX_UPLOAD_BYTES) {
  const [head, branch, shallow, promisor, changes] = await Promise.all([
    git.maybe('rev-parse', '--verify', 'HEAD^{commit}'),
    git.text('branch', '--show-current'),
    git.text('rev-parse', '--is-shallow-repository'),
    git.maybe('config', '--get-regexp', String.raw`^remote\..*\.promisor$`),
    git.text('status', '--porcelain'),
  ])
  if (!head) throw new Error(`${git.root} has no commit yet. Commit your files, and ask again.`)
  if (head.length !== 40) throw new Error('Remit cannot work in a repository that uses SHA-256.')

  async function pack(commit: string) {
    const result = await git.run('git', ['pack-objects', '--revs', '--stdout', '--quiet'], {
      input: `${commit}\n`,
      encoding: 'buffer',
      stripFinalNewline: false,
      maxBuffer: maxBytes,
      reject: false,
    })
    if (result.isMaxBuffer) return null
    if (result.failed)
      throw new Error(`git could not pack it: ${String(Buffer.from(result.stderr))}`)
    return { base: commit, pack: Buffer.from(result.stdout).toString('base64') }
  }
  const hasHistory = shallow === 'false' && promisor === null
  const packed =
    (hasHistory && (await pack(head))) || (await pack(await copyWithoutHistory(git, head)))
  if (!packed) {
    throw new Error(
      `The files of HEAD pack to more than ${LIMIT}. Name the repository in the Policy, and use --repo owner/name.`,
    )
  }

  const why = hasHistory ? `it packs to more than ${LIMIT}` : 'this clone has only part of it'
  const notes = [
    changes !== '' &&
      `Uncommitted changes are not included: the work starts from ${head.slice(0, 7)}.`,
    packed.base !== head && `The agent gets the files without their history, as ${why}.`,
  ].filter((note) => note !== false)
  return { notes, upload: { name: basename(git.root), branch: branch || 'main', head, ...packed } }
}
