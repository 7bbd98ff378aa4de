import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { changesBetween, diffOf, renderDiff, rowsOf } from './diff.ts'

const lines = (changes = {}) =>
  Array.from({ length: 30 }, (_, index) => `${changes[index + 1] ?? `line ${index + 1}`}\n`).join(
    '',
  )

const unmasked = { mask: (text) => text }

function repository() {
  const root = mkdtempSync(join(tmpdir(), 'diff-'))
  onTestFinished(() => rmSync(root, { recursive: true }))
  const identity = ['-c', 'user.name=a', '-c', 'user.email=a@example.com']
  const git = (...args) =>
    execFileSync('git', [...identity, ...args], { cwd: root, stdio: 'pipe' })
      .toString()
      .trim()
  git('init')
  function commit(files, parent = null) {
    if (parent) git('checkout', '--detach', parent)
    for (const [path, text] of Object.entries(files)) {
      if (text === null) rmSync(join(root, path))
      else writeFileSync(join(root, path), text)
    }
    git('add', '-A')
    git('commit', '-m', 'Change')
    return git('rev-parse', 'HEAD')
  }
  return { mirror: { dir: join(root, '.git') }, commit }
}

test('each number is that of the line in the new file, whatever the file holds or is called', async () => {
  const { mirror, commit } = repository()
  const files = {
    'a b.txt': lines({ 3: 'one\ntwo', 25: '@@ -1 +1 @@\ndiff --git a/x b/x\n++ b/x' }),
    '说明 "1".md': 'one\r\ntwo\rdiff --git a/y b/y\r\nno newline',
    'moved.txt': lines({ 1: 'old', 9: 'edited' }),
    'Cargo.lock': 'locked\n',
  }
  const base = commit({ 'a b.txt': lines(), 'old.txt': lines({ 1: 'old' }), 'gone.txt': 'x\n' })
  const head = commit({ ...files, 'old.txt': null, 'gone.txt': null })
  const diff = await diffOf(mirror, `${base}...${head}`, unmasked)

  expect(diff.map(({ path }) => path).toSorted()).toEqual(
    [...Object.keys(files), 'gone.txt'].toSorted(),
  )
  for (const file of diff) {
    const shown = rowsOf(file).filter(({ sign }) => sign === '+' || sign === ' ')
    const actual = shown.map(({ line }) => files[file.path].split('\n')[line - 1])
    expect(shown.map(({ text }) => text)).toEqual(actual)
  }
  expect(renderDiff(diff)).toContain('\n 2  line 2\n   -line 3\n 3 +one\n')
  expect(renderDiff(diff)).toMatch(/^a b.txt \| \+5 -2\n[^]*1 \+locked$/)
})

test('the lines after a masked secret of several lines keep their numbers', async () => {
  const { mirror, commit } = repository()
  const base = commit({ 'a.txt': 'one\n' })
  const head = commit({ 'a.txt': 'one\nBEGIN\nsecret\nEND\nfive\n' })
  const mask = (text) => text.replace(/BEGIN[^]*END/, '[masked-by-remit]')
  const diff = await diffOf(mirror, `${base}...${head}`, { mask })
  expect(renderDiff(diff)).toContain('1  one\n2 +[masked-by-remit]\n5 +five')
})

test('after a rebase, only what the author changed or took back is new', async () => {
  const { mirror, commit } = repository()
  const root = commit({ 'a.txt': lines(), 'b.txt': lines(), 'c.txt': lines() })
  const own = { 'a.txt': lines({ 10: 'mine' }), 'b.txt': lines({ 10: 'mine' }) }
  const old = commit({ ...own, 'c.txt': lines({ 5: 'taken back' }) })
  const base = commit(
    { 'a.txt': lines({ 1: 'theirs' }), 'b.txt': lines({ 12: 'theirs' }), 'd.txt': 'd\n' },
    root,
  )
  const head = commit({
    'a.txt': lines({ 1: 'theirs', 10: 'mine', 25: 'new' }),
    'b.txt': lines({ 10: 'mine', 12: 'theirs' }),
  })
  const changes = await changesBetween(mirror, { base, old, head }, unmasked)
  const edits = changes.flatMap((file) =>
    rowsOf(file).flatMap(({ sign, text }) => (sign === ' ' ? [] : `${file.path} ${sign}${text}`)),
  )
  expect(edits).toEqual(['a.txt -line 25', 'a.txt +new', 'c.txt -taken back', 'c.txt +line 5'])
})
