import { mkdirSync, mkdtempDisposableSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { toolchainEnv } from './toolchains.ts'

test("a mount offers the version that the worker uses, or else its newest, and nothing of a home's", () => {
  using home = mkdtempDisposableSync(join(tmpdir(), 'remit-home-'))
  const at = (path) => join(home.path, path)
  const [old, recent] = ['v9.0.0', 'v22.1.0'].map((it) => at(`.nvm/versions/node/${it}/bin`))
  for (const dir of [old, recent, at('.pyenv/shims')]) mkdirSync(dir, { recursive: true })
  const mounts = ['.nvm', '.pyenv', '.rustup'].map(at)

  const { PATH, RUSTUP_HOME } = toolchainEnv(mounts, at('bin'))

  expect(PATH.split(':')[0]).toBe(recent)
  expect(PATH.split(':')).toContain(at('.pyenv/shims'))
  expect(PATH.split(':')).not.toContain(at('bin'))
  expect(RUSTUP_HOME).toBe(at('.rustup'))
  expect(toolchainEnv(mounts, old).PATH.split(':')[0]).toBe(old)
})
