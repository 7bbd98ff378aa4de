import { existsSync } from 'node:fs'
import { open, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { describeError } from '@remit/core'
import { restoreBackup, writeBackup } from '@remit/store'
import { unlessAborted } from '@remit/worker/waiting'
import { findDatabase } from './database.ts'
import { readEnvironment } from './settings/environment.ts'
import { parseSettings } from './settings/settings.ts'
import { interruption, print } from './terminal.ts'

export async function backUp(file: string): Promise<void> {
  const settings = parseSettings(readEnvironment())
  const { dataDir, databaseUrl } = settings
  if (!databaseUrl && !existsSync(join(dataDir, 'postgres'))) {
    throw new Error(`${dataDir} holds no database. Set REMIT_DATA_DIR or REMIT_DATABASE_URL.`)
  }
  if (file === '-' && process.stdout.isTTY) {
    throw new Error('A backup is not for a terminal. Name a file, or redirect the output.')
  }
  const signal = interruption()
  await using database = await findDatabase(settings)
  if (file === '-') {
    await unlessAborted(writeBackup(database.url, process.stdout), signal)
    return
  }

  // It is renamed only when complete, so that a failure does not destroy an earlier backup.
  const draft = `${file}.${process.pid}.partial`
  const handle = await open(draft, 'wx', 0o600).catch(() => {
    throw new Error(
      `Could not create ${file}. Name a directory that exists and that you may write to.`,
    )
  })
  const output = handle.createWriteStream({ flush: true })
  try {
    const { rows } = await unlessAborted(writeBackup(database.url, output), signal)
    await rename(draft, file)
    print(`Saved ${rows} rows to ${file}.`)
    print(`Settings and credentials are not in it: keep a copy of ${join(dataDir, 'env')} too.`)
  } finally {
    output.destroy()
    await rm(draft, { force: true })
  }
}

export async function restore(file: string, isMove: boolean): Promise<void> {
  const settings = parseSettings(readEnvironment())
  await using handle = file === '-' ? null : await open(file)
  const signal = interruption()
  await using database = await findDatabase(settings)
  const input = handle?.createReadStream() ?? process.stdin
  const restoring = restoreBackup(database.url, input, { isMove }).catch((cause: unknown) => {
    throw new Error(`Nothing was restored. ${describeError(cause)}`)
  })
  const { rows, takenAt } = await unlessAborted(restoring, signal)
  print(`Restored ${rows} rows, as they were at ${takenAt}.`)
  if (!isMove) print('Work that may have been done since then waits for you in `remit pending`.')
}
