import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { RepositoryRecord } from '../state.ts'
import { git } from './git.ts'

/** Contents by path; `null` deletes the file. */
export type Files = Record<string, string | null>

/** Lends a throwaway clone in which `login` is the author. Nothing is checked out yet. */
export async function withClone<T>(
  { gitDirectory }: RepositoryRecord,
  login: string,
  use: (directory: string) => Promise<T>,
): Promise<T> {
  const directory = await mkdtemp(`${gitDirectory}-clone-`)
  try {
    const identity = ['-c', `user.name=${login}`, '-c', `user.email=${login}@example.com`]
    // A large commit would start a gc, which outlives the command and races the clone's removal.
    const config = [...identity, '-c', 'gc.auto=0']
    await git(directory, 'clone', '--shared', '--no-checkout', ...config, gitDirectory, '.')
    return await use(directory)
  } finally {
    await rm(directory, { recursive: true, force: true })
  }
}

/** A file that starts with `#!` is made executable. */
export async function commitFiles(directory: string, files: Files, message: string): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name)
    await rm(path, { force: true })
    if (content === null) continue
    await mkdir(dirname(path), { recursive: true })
    await writeFile(path, content, { mode: content.startsWith('#!') ? 0o755 : 0o644 })
  }
  await git(directory, 'add', '--all', '--force')
  await git(directory, 'commit', '--allow-empty', '--message', message)
}
