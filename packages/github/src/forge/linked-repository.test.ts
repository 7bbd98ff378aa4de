import { expect, test } from 'vitest'
import { linkedName } from './linked-repository.ts'

const at = (host) => ({
  clone_url: `https://${host}/acme/shop.git`,
  ssh_url: `git@${host}:acme/shop.git`,
})

test.each([
  'https://github.com/acme/lib',
  'https://someone@www.GitHub.com/acme/lib.git/',
  'http://github.com/acme/lib.git',
  'git://github.com/acme/lib.git',
  'git+https://github.com/acme/lib.git#v1',
  'git@github.com:acme/lib.git',
  'github.com:/acme/lib',
  'ssh://git@github.com:22/acme/lib.git',
  'ssh://git@ssh.github.com:443/acme/lib.git',
  'git+ssh://git@github.com/acme/lib.git',
  'git+ssh://git@github.com:acme/lib.git#semver:^1',
  'github:acme/lib#main',
  '../lib.git',
  './../../acme/lib',
])('%s names acme/lib', (url) => {
  expect(linkedName(at('github.com'), url)).toBe('acme/lib')
})

test.each([
  'https://github.com.example/acme/lib',
  'https://github.com@git.example/acme/lib',
  'https://github.com:8443/acme/lib',
  'https://github.com/acme/lib/archive/main.tar.gz',
  'git@gitlab.com:acme/lib.git',
  'file://github.com/acme/lib',
  'ext::sh -c id',
  '/acme/lib',
  './lib',
  '../../lib',
  'github:acme/...git',
])('%s names nothing on github.com', (url) => {
  expect(linkedName(at('github.com'), url)).toBeNull()
})

test("on a company's server, github.com's repositories are another Forge's", () => {
  expect(linkedName(at('git.example'), 'git@git.example:acme/lib.git')).toBe('acme/lib')
  expect(linkedName(at('git.example'), 'github:acme/lib')).toBeNull()
})
