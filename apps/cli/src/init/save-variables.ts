import { existsSync } from 'node:fs'
import { mkdir, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { ASSIGNMENT, parseEnvFile } from '../env-file.ts'
import { readText } from '../environment.ts'

/** Undefined unsets a variable. */
export type Variables = Record<string, string | undefined>

const oneLine = (value = '') => value.trim().replaceAll(/\r?\n/g, String.raw`\n`)

function assign(name: string, value: string): string {
  const line = oneLine(value)
  const quote = /^[\w@%+=:,./-]*$/.test(line) ? '' : ["'", '`'].find((it) => !line.includes(it))
  if (quote === undefined) throw new Error(`${name} has quotation marks that env cannot hold.`)
  return `${name}=${quote}${line}${quote}`
}

/** A value that is replaced stays as a comment, since it may be the only copy of a key. */
export function withVariables(text: string, variables: Variables): string {
  const saved = parseEnvFile(text, 'env')
  const changed = new Map(
    Object.entries(variables).filter(([name, to]) => oneLine(saved[name]) !== oneLine(to)),
  )
  const kept = text
    .replaceAll(/\r\n?/g, '\n')
    .replaceAll(ASSIGNMENT, (assignment, name: string) =>
      changed.has(name) ? assignment.replaceAll(/^/gm, '# ') : assignment,
    )
  const added = [...changed].flatMap(([name, value]) => (value ? [assign(name, value)] : []))
  return [kept.trimEnd(), ...added].filter(Boolean).join('\n').concat('\n')
}

export async function saveVariables(dataDir: string, variables: Variables): Promise<void> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 })
  const file = join(dataDir, 'env')
  const draft = `${file}.${process.pid}`
  const text = withVariables(existsSync(file) ? readText(file) : '', variables)
  // Nothing is saved that the next start would refuse.
  parseEnvFile(text, file)
  await writeFile(draft, text, { mode: 0o600, flush: true })
  await rename(draft, file)
}
