import { globSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { renderMissing, renderNotice, renderVerification } from './render.ts'

test('what is missing is listed by name, with each reason and fix said once', () => {
  const text = renderMissing(
    [
      { kind: 'submodule', name: 'lib/a', cause: 'not-allowed' },
      { kind: 'lfs', name: 'logo.png', cause: 'failed', detail: 'Over its quota.' },
      { kind: 'submodule', name: 'lib/b', cause: 'not-allowed' },
    ],
    'en',
  )
  expect(text).toMatch(/^Missing submodules:\n- `lib\/a`\n- `lib\/b`\n\n.*Add the repository.*\n\n/)
  expect(text).toMatch(/their content:\n- `logo.png`\n\nThe download failed[^]*Over its quota/)
  expect(text.match(/Add the repository/g)).toHaveLength(1)
})

test('a publication that stored only the kinds is still worded', () => {
  expect(
    renderVerification({ result: 'not-configured', gaps: ['submodules', 'lfs'] }, 'en'),
  ).toMatch(/Submodules were not checked out\. Git LFS files were pointers/)
})

test('no notice advises a terminal command, since its reader is in a Thread or the panel', () => {
  const catalogues = globSync(`${import.meta.dirname}/*.ts`, { exclude: ['**/*.test.ts'] })
  const advice = catalogues.flatMap((file) => readFileSync(file, 'utf8').match(/`remit .*/g) ?? [])
  expect(advice).toEqual([])
})

const KINDS = [
  'tool',
  'host',
  'version',
  'service',
  'package',
  'no-tests',
  'timeout',
  'limit',
  'install',
]

test.each(['en', 'zh'])(
  'no advice in %s sends the owner of a local repository to the Policy',
  (language) => {
    const ran = { command: 'make test', output: 'no' }
    const verifications = [
      { result: 'not-configured' },
      { result: 'failed', ...ran, base: 'failed', isDetected: true },
      { result: 'passed', ...ran, hookFailure: { hook: 'husky', ...ran, hasRun: false } },
      ...KINDS.map((kind) => ({ result: 'not-configured', ...ran, cause: { kind, names: ['a'] } })),
    ]
    for (const verification of verifications) {
      const text = renderVerification(verification, language, true)
      expect(text).not.toMatch(/Policy|策略/)
      expect(text).toMatch(/`--(?:set|prepare|verify) /)
    }
  },
)

test('the options that allow blocked hosts are safe to paste into a shell', () => {
  const notice = { type: 'blocked', hosts: ['a.example:8443', "$(b)'c"], policy: 'repositories:' }
  const options = { language: 'en', mention: '', isLocal: true, sanitize: (text) => text }
  expect(renderNotice(notice, options)).toContain(
    "`--set hosts=a.example:8443 --set 'hosts=$(b)'\\''c'`.",
  )
})

test.each([
  ['en', /^\*\*Not verified:.*`a.test.js`.*no longer apply/],
  ['zh', /^\*\*未验证.*`a.test.js`.*不再适用/],
])(
  'in %s, a change that fails with the tests that it deletes is not verified',
  (language, words) => {
    const oldTestsFail = { first: ['a.test.js'], total: 1 }
    const verification = { result: 'not-configured', command: 'make', oldTestsFail }
    expect(renderVerification(verification, language)).toMatch(words)
  },
)
