// Git's clean and smudge filter for LFS files. It needs no git-lfs and no network, and speaks the
// "long running filter process" protocol of gitattributes(5).
//
// Usage: lfs-filter.ts MIRROR_OBJECTS NOTICE

import { execFileSync } from 'node:child_process'
import { createHash, randomUUID } from 'node:crypto'
import * as fs from 'node:fs'
import { dirname, join } from 'node:path'
import {
  LFS_OBJECTS,
  lfsPath,
  MAX_POINTER_BYTES,
  parsePointer,
  pointerText,
} from './lfs-pointer.ts'
import { WORKTREE } from './paths.ts'

const MAX_PACKET_BYTES = 65_516
const GIT_DIR = join(WORKTREE, '.git')

/** `notice` opens the text that stands in for a hidden credential file. */
const [, , mirror = '', notice = ''] = process.argv

type Content = Iterable<Buffer>

function read(length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length)
  for (let filled = 0; filled < length;) {
    const count = fs.readSync(0, buffer, filled, length - filled, null)
    // Git has no more files.
    if (count === 0) process.exit(0)
    filled += count
  }
  return buffer
}

/** The packets up to the next flush. */
function* receive(): Generator<Buffer> {
  for (let length; (length = Number.parseInt(read(4).toString(), 16)) > 0;) yield read(length - 4)
}

/** Sends packets, and a flush. */
function send(packets: Iterable<Buffer | string>) {
  for (const packet of packets) {
    const length = (Buffer.byteLength(packet) + 4).toString(16).padStart(4, '0')
    fs.writeFileSync(1, Buffer.concat([Buffer.from(length), Buffer.from(packet)]))
  }
  fs.writeFileSync(1, '0000')
}

function* contentOf(file: string): Content {
  const descriptor = fs.openSync(file, 'r')
  const buffer = Buffer.allocUnsafe(MAX_PACKET_BYTES)
  for (let count; (count = fs.readSync(descriptor, buffer)) > 0;) yield buffer.subarray(0, count)
  fs.closeSync(descriptor)
}

const stored = (oid: string) =>
  [mirror, GIT_DIR].map((dir) => lfsPath(dir, oid)).find(fs.existsSync)

/** A pointer whose content is absent stays a pointer. */
function smudge(): Content {
  const packets = [...receive()]
  const pointer = packets.length === 1 ? parsePointer(String(packets[0])) : null
  const file = pointer && stored(pointer.oid)
  return file ? contentOf(file) : packets
}

const git = (...args: string[]) => execFileSync('git', args, { maxBuffer: Infinity })

let index: Map<string, string> | undefined

function blobInIndex(path: string): string | undefined {
  if (!index) {
    const listing = git('ls-files', '--stage', '-z').toString('latin1')
    const entries = listing.matchAll(/\d+ (\w+) 0\t([^\0]+)\0/g)
    index = new Map(Array.from(entries, ([, id = '', name = '']) => [name, id]))
  }
  return index.get(path)
}

function blobId(size: number, content: Content): string {
  const hash = createHash('sha1').update(`blob ${size}\0`)
  for (const chunk of content) hash.update(chunk)
  return hash.digest('hex')
}

/** An unchanged file keeps its blob, even an unusual pointer, or content committed without LFS. */
function clean(path: string, draft: string): Content {
  const hash = createHash('sha256')
  const descriptor = fs.openSync(draft, 'w')
  let size = 0
  for (const packet of receive()) {
    hash.update(packet)
    fs.writeFileSync(descriptor, packet)
    size += packet.length
  }
  fs.closeSync(descriptor)
  if (size <= MAX_POINTER_BYTES) {
    const text = fs.readFileSync(draft, 'utf8')
    if (size === 0 || parsePointer(text) || text.startsWith(notice)) return contentOf(draft)
  }

  const oid = hash.digest('hex')
  let pointer: Buffer = Buffer.from(pointerText({ oid, size }))
  const old = blobInIndex(path)
  if (old && old !== blobId(pointer.length, [pointer])) {
    if (old === blobId(size, contentOf(draft))) return contentOf(draft)
    const blob = git('cat-file', 'blob', old)
    if (blob.length <= MAX_POINTER_BYTES && parsePointer(String(blob))?.oid === oid) pointer = blob
  }
  if (!stored(oid)) {
    fs.mkdirSync(dirname(lfsPath(GIT_DIR, oid)), { recursive: true })
    fs.renameSync(draft, lfsPath(GIT_DIR, oid))
  }
  return [pointer]
}

const receiveLines = () => Array.from(receive(), (it) => it.toString('latin1').replace(/\n$/, ''))

fs.mkdirSync(join(GIT_DIR, LFS_OBJECTS), { recursive: true })
const draft = join(GIT_DIR, 'lfs', randomUUID())
process.on('exit', () => fs.rmSync(draft, { force: true }))

receiveLines()
send(['git-filter-server\n', 'version=2\n'])
receiveLines()
send(['capability=clean\n', 'capability=smudge\n'])
for (;;) {
  const request = receiveLines()
  const path = request.find((line) => line.startsWith('pathname='))?.slice('pathname='.length)
  const content = request.includes('command=clean') ? clean(path ?? '', draft) : smudge()
  send(['status=success\n'])
  send(content)
  send([])
}
