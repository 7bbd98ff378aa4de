import type { LocalGit } from './local-git.ts'
import { copyWithoutHistory } from './pack-repository.ts'

const MAX_NAMES_TRIED = 20

/** Puts the result on a new branch, and returns its name. It changes no other ref, and no file. */
export async function fetchResult(
  git: LocalGit,
  { head, base }: { head: string; base: string },
  result: { branch: string; commit: string; bundle: string },
): Promise<string> {
  if ((await git.maybe('cat-file', '-e', head)) === null) {
    throw new Error(`${git.root} lacks ${head.slice(0, 7)}. Resume where the work was asked for.`)
  }
  // git may have pruned the copy since it was uploaded.
  if (base !== head) await copyWithoutHistory(git, head)
  const bundle = Buffer.from(result.bundle, 'hex')
  await git.run('git', ['unpack-objects', '-q', '--strict'], {
    input: bundle.subarray(bundle.indexOf('\n\n') + 2),
  })
  const tip = base === head ? result.commit : await graft(git, result.commit, base, head)

  // A branch named `remit` rules out every name under `remit/`.
  const flat = result.branch.replaceAll('/', '-')
  const others = Array.from({ length: MAX_NAMES_TRIED }, (_, index) => `${flat}-${index + 1}`)
  for (const branch of [result.branch, ...others]) {
    const ref = `refs/heads/${branch}`
    if ((await git.maybe('rev-parse', '--verify', ref)) === tip) return branch
    if ((await git.maybe('update-ref', '-m', 'remit ask', ref, tip, '')) !== null) return branch
  }
  throw new Error(`git would not make a branch. The work is commit ${tip}.`)
}

/** Writes the commits since `base` again, on top of `head`, which has the same files. */
async function graft(git: LocalGit, tip: string, base: string, head: string): Promise<string> {
  const rewritten = new Map([[base, head]])
  const commits = await git.text('rev-list', '--reverse', '--topo-order', tip, `^${base}`)
  for (const commit of commits.split('\n').filter(Boolean)) {
    const { stdout } = await git.run('git', ['cat-file', 'commit', commit], {
      encoding: 'latin1',
      stripFinalNewline: false,
    })
    const text = stdout.replace(/(?<=^tree \w+\n)(?:parent \w+\n)+/, (parents) =>
      parents.replaceAll(/[\da-f]{40}/g, (parent) => rewritten.get(parent) ?? parent),
    )
    const written = await git.run('git', ['hash-object', '-t', 'commit', '-w', '--stdin'], {
      input: Buffer.from(text, 'latin1'),
    })
    rewritten.set(commit, written.stdout)
  }
  return rewritten.get(tip) ?? tip
}
