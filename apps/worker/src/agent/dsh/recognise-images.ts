import { createReadStream, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { buffer } from 'node:stream/consumers'
import type { Context } from '@deepseek-ai/cordis'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import { argument } from './text-output.ts'

/** How each format starts, in hexadecimal. */
const SIGNATURES = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
}

/** When `read` finds a file not to be text, says whether it is an image, whatever it is called. */
export function recogniseImages(ctx: Context): void {
  ctx.on('tools/execute', async ({ name, arguments: args }, next) => {
    const result = await next()
    if (name !== 'read' || !result.isError) return result
    const path = resolve(WORKTREE, argument(args, 'file_path'))
    const image = await describeImage(path).catch(() => null)
    if (!image) return result
    const value = { path, offset: 1, lines: [{ number: 1, text: image }], totalLines: 1 }
    return { isError: false, value, content: [] }
  })
}

async function describeImage(path: string): Promise<string | null> {
  const stats = statSync(path)
  if (!stats.isFile()) return null
  const start = (await buffer(createReadStream(path, { end: 11 }))).toString('hex')
  const [type] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start)) ?? []
  return type ? `[an image, ${type}, ${stats.size} bytes, which you cannot view]` : null
}
