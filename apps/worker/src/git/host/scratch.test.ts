import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { makeGitWorld } from '../../../../../test/support/git-world.ts'
import { holdImport, MalformedError, withImport } from './scratch.ts'

async function setUp() {
  const { mirror, remote, work } = await makeGitWorld()
  await mirror.fetch(remote, ['refs/heads/main'])
  const imports = () => readdirSync(join(mirror.dir, 'imports'))
  return { mirror, imports, work: await work('put a.txt a; save') }
}

test('a held import is shared, and is deleted once its last user has finished', async () => {
  const { mirror, imports, work } = await setUp()
  const held = holdImport(mirror, work)
  const first = await withImport(mirror, work, async ({ dir }) => dir)

  const paths = await withImport(mirror, work, async ({ dir, files }) => {
    expect(dir).toBe(first)
    await held[Symbol.asyncDispose]()
    return (await files()).paths
  })

  expect(paths).toEqual(['README.md', 'a.txt'])
  expect(imports()).toEqual([])
  expect(await withImport(mirror, work, async ({ dir }) => dir)).not.toBe(first)
})

test('a held import does not vouch for another commit', async () => {
  const { mirror, imports, work } = await setUp()
  const held = holdImport(mirror, work)

  const other = withImport(mirror, { ...work, commit: 'a'.repeat(40) }, async () => {})

  await expect(other).rejects.toThrow(MalformedError)
  await held[Symbol.asyncDispose]()
  expect(imports()).toEqual([])
})
