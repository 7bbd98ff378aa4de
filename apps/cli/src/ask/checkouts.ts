// Remembers which local repository a request came from, so that `--resume` works in any directory.
// The path stays on this machine, as the Remit that holds the request may be on another.
import { existsSync } from 'node:fs'
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { readEnvironment } from '../settings/environment.ts'

const fileOf = (askId: string) => join(readEnvironment().REMIT_DATA_DIR, 'checkouts', askId)

export async function rememberCheckout(askId: string, root: string): Promise<void> {
  const file = fileOf(askId)
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  await writeFile(file, root)
}

export const recallCheckout = async (askId: string) =>
  existsSync(fileOf(askId)) ? readFile(fileOf(askId), 'utf8') : undefined

export const forgetCheckout = (askId: string) => rm(fileOf(askId), { force: true })
