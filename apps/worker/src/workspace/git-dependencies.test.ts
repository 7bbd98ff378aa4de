import { expect, test } from 'vitest'
import { gitAddressesIn } from './git-dependencies.ts'

const named = (file, text) => [
  ...new Set(gitAddressesIn(file, text).map(({ origin, path }) => `${origin}/${path}`)),
]

const SHA = '9b20205aaaa30bbc2f82315246ea992e74482347'

test.each([
  'acme/lib#semver:^1',
  'github:acme/lib',
  'git+ssh://git@github.com:acme/lib.git#main',
  'git@github.com:acme/lib.git',
  'git://github.com/acme/lib',
  'https://github.com/acme/lib',
  `https://github.com/acme/lib/archive/${SHA}.tar.gz`,
])('package.json depends on %s', (specifier) => {
  const manifest = JSON.stringify({ devDependencies: { lib: specifier } })
  expect(named('web/package.json', manifest)).toEqual(['https://github.com/acme/lib'])
})

// The lockfiles' lines are as their tools write them.
test.each([
  ['package-lock.json', `"resolved": "git+ssh://git@github.com/acme/lib.git#${SHA}"`],
  ['package-lock.json', `"version": "github:acme/lib#${SHA}"`],
  ['pnpm-lock.yaml', `resolution: {commit: ${SHA}, repo: git@github.com:acme/lib.git, type: git}`],
  ['pnpm-lock.yaml', `resolution: {tarball: https://codeload.github.com/acme/lib/tar.gz/${SHA}}`],
  ['yarn.lock', `  resolved "https://codeload.github.com/acme/lib/tar.gz/${SHA}"`],
  ['yarn.lock', `  resolution: "@acme/lib@https://github.com/acme/lib.git#commit=${SHA}"`],
  ['requirements.txt', '-e git+https://github.com/acme/lib.git@release/1#egg=lib'],
  ['requirements.txt', 'lib @ https://github.com/acme/lib/archive/main.zip'],
  ['pyproject.toml', 'dependencies = ["lib @ git+ssh://git@github.com/acme/lib@v1"]'],
  ['uv.lock', `source = { git = "https://github.com/acme/lib?rev=main#${SHA}" }`],
  ['poetry.lock', '[package.source]\ntype = "git"\nurl = "https://github.com/acme/lib"'],
  ['Cargo.toml', 'lib = { git = "ssh://git@github.com/acme/lib.git", tag = "v1" }'],
  ['Cargo.lock', `source = "git+https://github.com/acme/lib?branch=main#${SHA}"`],
])('%s depends on %s', (file, text) => {
  expect(named(file, text)).toEqual(['https://github.com/acme/lib'])
})

test('what is only mentioned is no dependency', () => {
  const manifest = {
    repository: 'github:acme/lib',
    main: 'lib/index.js',
    dependencies: { a: '../a', b: 'file:b/c', c: 'npm:@acme/c@1', d: 'workspace:*' },
    pnpm: { patchedDependencies: { c: 'patches/c.patch' } },
  }
  expect(named('package.json', JSON.stringify(manifest))).toEqual([])
  expect(named('package.json', '{')).toEqual([])
  expect(named('Cargo.toml', '# lib = { git = "https://github.com/acme/lib" }')).toEqual([])
  expect(named('pyproject.toml', '[project.urls]\ngit = "https://github.com/acme/lib"')).toEqual([])
})
