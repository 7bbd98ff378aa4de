import { createReadStream, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { buffer } from 'node:stream/consumers'
import type { Context } from '@deepseek-ai/cordis'
import { imageType } from '../../sandbox/inside/image-type.ts'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import { argument } from './text-output.ts'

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
  const type = imageType(await buffer(createReadStream(path, { end: 11 })))
  return type ? `[an image, ${type}, ${stats.size} bytes, which you cannot view]` : null
}
