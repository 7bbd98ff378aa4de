import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { execa } from 'execa'

const IDENTITY = ['-c', 'user.name=alice', '-c', 'user.email=alice@example.com']

export const git = async (cwd, args, options = {}) =>
  (
    await execa('git', [...IDENTITY, ...args], {
      cwd,
      env: { GIT_CONFIG_GLOBAL: '/dev/null' },
      ...options,
    })
  ).stdout

/** A user's own repository, with two commits. `parent` is a directory to put others beside it. */
export async function makeLocalRepository() {
  const parent = await mkdtemp(join(tmpdir(), 'remit-local-'))
  const path = join(parent, 'shop')
  await git(parent, ['init', '-b', 'main', 'shop'])
  async function commit(files: Record<string, string | Buffer>) {
    for (const [name, content] of Object.entries(files)) {
      await mkdir(dirname(join(path, name)), { recursive: true })
      await writeFile(join(path, name), content)
    }
    await git(path, ['add', '.'])
    await git(path, ['commit', '-m', `Write ${Object.keys(files).join(', ')}`])
  }
  await commit({ 'app.txt': 'broken\n' })
  await commit({ 'src/notes.txt': 'notes\n' })
  return { parent, path, commit, [Symbol.asyncDispose]: () => rm(parent, { recursive: true }) }
}
