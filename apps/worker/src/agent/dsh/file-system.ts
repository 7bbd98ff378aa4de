import { randomUUID } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { chmod, readFile, rename, rm, stat, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { buffer, text } from 'node:stream/consumers'
import {
  FsError,
  type FsEditOutcome,
  type FsEditRequest,
  type FsTarget,
  type FsWriteOutcome,
} from '@deepseek-ai/dsh-fs'
import { LocalFileSystem } from '@deepseek-ai/dsh-fs-local'
import { editBytes, rewriteBytes } from './edit-bytes.ts'

/** As for git, a file is binary if it has a NUL this early. */
const SAMPLE_BYTES = 8000

/** DSH would log a diff of these two, which the call already implies, and which is not masked. */
const NO_DIFF = { before: '', after: '' }

/**
 * DSH's own refuses a file that is not UTF-8, and rewrites the BOM and line endings of the others.
 * This one takes no locks, as DSH runs no other tool beside `edit` or `write`.
 */
export class ByteFileSystem extends LocalFileSystem {
  override async readText(target: FsTarget, signal?: AbortSignal): Promise<string> {
    return text(await this.streamText(target, signal))
  }

  override async streamText(target: FsTarget, signal?: AbortSignal) {
    await this.requireText(target, 'read')
    return ReadableStream.from<Uint8Array<ArrayBuffer>>(
      createReadStream(target.targetKey, { signal }),
    ).pipeThrough(new TextDecoderStream())
  }

  override async editText(target: FsTarget, edit: FsEditRequest): Promise<FsEditOutcome> {
    await this.requireText(target, 'edit')
    return this.change(target, 'edit', (file) => editBytes(file, edit))
  }

  override async writeText(target: FsTarget, content: string): Promise<FsWriteOutcome> {
    if (await this.whyNotText(target)) {
      return { ...(await super.writeText(target, content)), ...NO_DIFF }
    }
    const outcome = await this.change(target, 'write', (file) => rewriteBytes(file, content))
    return { ...outcome, operation: 'update' }
  }

  private async whyNotText(target: FsTarget) {
    const info = await this.stat(target)
    if (!info) return ['not found', 'FS_NOT_FOUND'] as const
    if (info.type !== 'file') return ['not a regular file', 'FS_NOT_REGULAR_FILE'] as const
    const sample = await buffer(createReadStream(target.targetKey, { end: SAMPLE_BYTES - 1 }))
    return sample.includes(0) ? (['binary file', 'FS_NOT_TEXT'] as const) : null
  }

  private async requireText(target: FsTarget, verb: string) {
    const why = await this.whyNotText(target)
    if (why) throw new FsError(`cannot ${verb} "${target.displayPath}": ${why[0]}`, why[1])
  }

  /** A link is already resolved. A new file takes the old one's place, to spare its hard links. */
  private async change(target: FsTarget, verb: string, alter: (file: Buffer) => Buffer) {
    const path = target.targetKey
    const temporary = join(dirname(path), `.remit-${randomUUID()}`)
    try {
      await writeFile(temporary, alter(await readFile(path)))
      await chmod(temporary, (await stat(path)).mode)
      await rename(temporary, path)
    } catch (error) {
      await rm(temporary, { force: true })
      const why = error instanceof Error ? error.message : String(error)
      throw new Error(`cannot ${verb} "${target.displayPath}": ${why}`, { cause: error })
    }
    const info = await this.stat(target)
    if (!info) throw new FsError(`"${target.displayPath}" has been deleted`, 'FS_NOT_FOUND')
    return { version: info.version, ...NO_DIFF }
  }
}
