// Keeps secrets out of tool results, and masks out of files.
import { readFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type { JsonValue } from '@deepseek-ai/dsh-session'
import { MASK, removeColours } from '@remit/core/text'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import { argument, maskRequests, textOf } from './host.ts'

const NOT_THE_SECRET = `${MASK} stands for a secret that you were not shown; the file has the real one.`

/** The host masks, as only it may know this deployment's credentials. Null: nothing to mask. */
const mask = (texts: string[]) => maskRequests.ask((call) => ({ type: 'mask', call, texts }))

export const maskText = async (text: string) => (await mask([text]))?.[0] ?? text

/** Masks every tool's result before the model or the log has it. */
export function maskResults(ctx: Context): void {
  ctx.on('tools/execute', async ({ name }, next) => {
    const result = await next()
    if (result.isError) {
      const [text] = (await mask([textOf(result.content)])) ?? []
      if (text === undefined) return result
      return { isError: true, error: { message: text }, content: [{ type: 'text', text }] }
    }
    // Their results hold nothing but the path that the model gave.
    if (name === 'edit' || name === 'write') return result
    // Many projects force colours on. Their codes cost tokens, and could split a secret.
    const isOutput = name === 'bash' || name === 'job_output'
    const texts: string[] = []
    mapStrings(result.value, (text) => (texts.push(isOutput ? removeColours(text) : text), text))
    const masked = ((await mask(texts)) ?? (isOutput ? texts : null))?.values()
    if (!masked) return result
    return { ...result, value: mapStrings(result.value, () => masked.next().value ?? MASK) }
  })

  ctx.on('tools/pre-execute', async ({ name, arguments: args }, next) => {
    if (!(await addsMask(name, args))) return next()
    return { kind: 'deny', reason: `${NOT_THE_SECRET} Use edit, on the text around it.` }
  })

  ctx.on('tools/post-execute', async ({ name, arguments: args }, result, next) => {
    if (result.isError || name !== 'bash' || !writtenBy(name, args).includes(MASK)) return next()
    const text = `\n<notice>${NOT_THE_SECRET} If you copied it from a result into a file, undo that: it cannot be published.</notice>`
    return { kind: 'accept', content: [...result.content, { type: 'text', text }] }
  })
}

const WRITTEN_ARGUMENT: Partial<Record<string, string>> = {
  bash: 'command',
  edit: 'new_string',
  write: 'content',
}

function writtenBy(tool: string, args: unknown): string {
  const name = WRITTEN_ARGUMENT[tool]
  return name ? argument(args, name) : ''
}

/** Whether the call would put a mask into a file. The check finds the rest. */
async function addsMask(tool: string, args: unknown): Promise<boolean> {
  const masks = (text: string) => text.split(MASK).length - 1
  const written = tool === 'bash' ? 0 : masks(writtenBy(tool, args))
  if (written === 0) return false
  const path = resolve(WORKTREE, argument(args, 'file_path'))
  const file = await readFile(path, 'utf8').catch(() => '')
  return written > masks(file)
}

function mapStrings(value: JsonValue, map: (text: string) => string): JsonValue {
  if (typeof value === 'string') return map(value)
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, map))
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapStrings(item, map)]),
  )
}
