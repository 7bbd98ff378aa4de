import { execFileSync } from 'node:child_process'
import { makeSecrets } from '@remit/core/secrets'
import { program } from 'commander'

program
  .name('node bench/masks.ts')
  .description('Lists what Remit masks in the text files at HEAD. It prints no masked value.')
  .argument('<repositories...>', 'paths of local git repositories')
  .parse()

const { find, mask } = makeSecrets([])
const total = { lines: 0, masks: 0, maskedLines: 0, megabytes: 0, seconds: 0 }

for (const repository of program.args) {
  for (const { path, text } of textFiles(repository)) {
    const started = performance.now()
    const masked = mask(text)
    total.seconds += (performance.now() - started) / 1000
    total.megabytes += Buffer.byteLength(text) / 1e6
    total.lines += text.split('\n').length - Number(text === '' || text.endsWith('\n'))
    if (masked === text) continue

    const lines = new Set<number>()
    for (const { rule, line, value } of find(text)) {
      const height = value.split('\n').length
      for (let offset = 0; offset < height; offset++) lines.add(line + offset)
      total.masks++
      console.log(`${repository}\t${path}:${line}\t${rule}\t${height} line(s)`)
    }
    total.maskedLines += lines.size
  }
}
console.table(total)

function* textFiles(repository: string) {
  const git = (args: string[], input?: string) =>
    execFileSync('git', ['-C', repository, ...args], { input, maxBuffer: 2 ** 31 })
  const entries = git(['ls-tree', '-r', '-z', 'HEAD']).toString().split('\0')
  const blobs = entries.flatMap((entry) => {
    const [, id, path] = /^\d+ blob (\w+)\t(.*)$/s.exec(entry) ?? []
    return id && path ? [{ id, path }] : []
  })
  const batch = git(['cat-file', '--batch'], blobs.map(({ id }) => `${id}\n`).join(''))
  let at = 0
  for (const { path } of blobs) {
    const start = batch.indexOf('\n', at) + 1
    const size = batch.toString('latin1', at, start - 1).split(' ')[2]
    // A partial clone lacks some objects.
    const bytes = size === undefined ? null : batch.subarray(start, start + Number(size))
    at = bytes ? start + bytes.length + 1 : start
    if (bytes && !bytes.includes(0)) yield { path, text: bytes.toString() }
  }
}
