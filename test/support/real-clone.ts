import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'
import { SHELL_FUNCTIONS } from './git-world.ts'

const CLONE = `
git config --global user.name Teammate
git config --global user.email teammate@example.com
git config --global credential.helper '!f() { echo username=x; echo "password=$TOKEN"; }; f'
git lfs install --skip-repo >&2
git clone -q -b "$2" "$1" repo
cd repo
`

/** Runs a script in a new clone from the GitHub stand-in, made by git and git-lfs as a person would. */
export async function inClone(github, repository, script: string, branch = 'main') {
  const home = await mkdtemp(join(tmpdir(), 'remit-clone-'))
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    GIT_CONFIG_NOSYSTEM: '1',
    TOKEN: github.issuedTokens()[0],
  }
  const argv = ['-c', SHELL_FUNCTIONS + CLONE + script, 'bash', repository.cloneUrl, branch]
  try {
    return (await execa('bash', argv, { cwd: home, env, extendEnv: false })).stdout
  } finally {
    await rm(home, { recursive: true, force: true, maxRetries: 5 })
  }
}

/** The same, and commits and pushes what it changed. Returns the commit. */
export const pushFromClone = (github, repository, script: string, branch = 'main') =>
  inClone(github, repository, `{ ${script}\nsave; git push -q; } >&2; git rev-parse HEAD`, branch)

/** For such a script: a submodule that need not be reachable from here. */
export const addSubmodule = (path: string, url: string, commit: string) => `
git config -f .gitmodules 'submodule.${path}.path' '${path}'
git config -f .gitmodules 'submodule.${path}.url' '${url}'
mkdir -p '${path}'
git update-index --add --cacheinfo '160000,${commit},${path}'
`
