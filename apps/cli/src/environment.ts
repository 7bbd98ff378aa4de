import { chmodSync, existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { parseEnvFile } from './env-file.ts'

export type Environment = Record<string, string | undefined> & { REMIT_DATA_DIR: string }

/** Text as editors save it, with or without a byte-order mark. */
export const readText = (path: string) => new TextDecoder().decode(readFileSync(path))

/**
 * The process's variables, over those of `env` in the data directory. Never a `.env` in the working
 * directory, which may be somebody's project. An empty variable counts as unset.
 */
export function readEnvironment(): Environment {
  const { REMIT_DATA_DIR, XDG_DATA_HOME } = process.env
  const dataDir = resolve(
    REMIT_DATA_DIR || join(XDG_DATA_HOME || join(homedir(), '.local/share'), 'remit'),
  )
  const file = join(dataDir, 'env')
  let saved: Record<string, string | undefined> = {}
  if (existsSync(file)) {
    chmodSync(file, 0o600)
    saved = parseEnvFile(readText(file), file)
  }
  if (saved.REMIT_DATA_DIR && resolve(saved.REMIT_DATA_DIR) !== dataDir) {
    throw new Error(
      `${file}: REMIT_DATA_DIR says where this file is, so set it in the environment.`,
    )
  }
  const entries = [...Object.entries(saved), ...Object.entries(process.env)]
  return { ...Object.fromEntries(entries.filter(([, value]) => value)), REMIT_DATA_DIR: dataDir }
}
