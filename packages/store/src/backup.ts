import { pipeline as pipeStreams, type Readable, type Writable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { createGunzip, createGzip } from 'node:zlib'
import postgres, { type TransactionSql } from 'postgres'
import { z } from 'zod'
import { applyMigrations, countApplied, knownMigrations, lockMigrations } from './migrations.ts'
import { holdUnfinishedWork } from './restores.ts'

/**
 * A backup is gzipped lines. The first is the header. Each table is then a line of JSON, its rows
 * in the text format of COPY, and `END_OF_ROWS`. The last line has the sequences and the row count.
 */
const FORMAT = 1

/** COPY doubles a backslash in a value, so no row can look like this. */
const END_OF_ROWS = Buffer.from('\\.\n')

/** Every format keeps these fields, so that any Remit can tell a newer backup from a damaged one. */
const headerSchema = z.object({
  remitBackup: z.int().positive(),
  /** How many migrations the tables had been through. */
  migrations: z.int().positive(),
  takenAt: z.iso.datetime(),
})

const sectionSchema = z.union([
  z.object({ table: z.string(), columns: z.array(z.string()) }),
  z.object({ sequences: z.record(z.string(), z.string()), rows: z.int() }),
])

type Header = z.output<typeof headerSchema>

const lineOf = (part: Header | z.output<typeof sectionSchema>) =>
  Buffer.from(`${JSON.stringify(part)}\n`)

interface BackupSummary {
  takenAt: string
  rows: number
}

/** Streams one snapshot of every table. It changes nothing, and does not block a running Remit. */
export const writeBackup = (databaseUrl: string, output: Writable): Promise<BackupSummary> =>
  inTransaction(databaseUrl, 'isolation level repeatable read, read only', async (sql) => {
    const migrations = await countApplied(sql)
    if (migrations === 0) {
      throw new Error(
        'No Remit has used this database. Check REMIT_DATA_DIR and REMIT_DATABASE_URL.',
      )
    }
    const takenAt = new Date().toISOString()
    let rows = 0

    async function* lines() {
      yield lineOf({ remitBackup: FORMAT, migrations, takenAt })
      for (const { table, columns } of await listTables(sql)) {
        yield lineOf({ table, columns })
        const copy = await sql`copy ${sql(table)} (${sql(columns)}) to stdout`.readable()
        for await (const row of splitLines(copy)) {
          rows += 1
          yield row
        }
        yield END_OF_ROWS
      }
      yield lineOf({ sequences: await readSequences(sql), rows })
    }
    await pipeline(lines, inBlocks, createGzip(), output)
    return { takenAt, rows }
  })

/** Sequences are not part of the snapshot. They may be ahead of it, which is harmless. */
async function readSequences(sql: TransactionSql) {
  const rows = await sql<{ name: string; value: string }[]>`
    select sequencename as name, last_value::text as value from pg_sequences
    where schemaname = current_schema() and last_value is not null`
  return Object.fromEntries(rows.map(({ name, value }) => [name, value]))
}

/**
 * Makes the tables as they were when the backup was taken, fills them, and migrates them to today's.
 * It is one transaction, so a failure leaves the database empty. `isMove` says that no Remit has run
 * on the original since the backup.
 */
export async function restoreBackup(
  databaseUrl: string,
  input: Readable,
  { isMove = false } = {},
): Promise<BackupSummary> {
  const backup = await openBackup(input)
  const { migrations, takenAt } = backup.header
  return inTransaction(databaseUrl, 'read write', async (sql) => {
    await lockMigrations(sql)
    if ((await listTables(sql)).length > 0) {
      throw new Error(
        'This database is not empty, and a restore overwrites nothing. Point REMIT_DATABASE_URL ' +
          'at a new database or, for the embedded one, REMIT_DATA_DIR at a new directory.',
      )
    }
    await applyMigrations(sql, migrations)
    const rows = await withoutForeignKeys(sql, () => load(sql, backup))
    await applyMigrations(sql)
    if (!isMove) await holdUnfinishedWork(sql)
    await sql`analyze ${sql((await listTables(sql)).map(({ table }) => table))}`
    return { takenAt, rows }
  })
}

async function load(sql: TransactionSql, backup: Backup): Promise<number> {
  let rows = 0
  async function* countedRows() {
    for (let row; !(row = await backup.nextLine()).equals(END_OF_ROWS); rows += 1) yield row
  }
  let section
  while ('table' in (section = await backup.nextSection())) {
    const { table, columns } = section
    const copy = await sql`copy ${sql(table)} (${sql(columns)}) from stdin`.writable()
    await pipeline(countedRows, inBlocks, copy)
  }
  await backup.finish()
  if (rows !== section.rows) throw damaged()
  for (const [name, value] of Object.entries(section.sequences)) {
    await sql`select setval(quote_ident(${name}), ${value}::bigint)`
  }
  return rows
}

/** Tables can then be filled in any order, and by a user who is no superuser. Each key is checked after. */
async function withoutForeignKeys<T>(sql: TransactionSql, fill: () => Promise<T>): Promise<T> {
  const keys = await sql<{ drop: string; add: string }[]>`
    select format('alter table %s drop constraint %I', conrelid::regclass, conname) as drop,
      format('alter table %s add constraint %I %s',
        conrelid::regclass, conname, pg_get_constraintdef(oid)) as add
    from pg_constraint where contype = 'f' and connamespace = current_schema()::regnamespace`
  for (const key of keys) await sql.unsafe(key.drop)
  const result = await fill()
  for (const key of keys) await sql.unsafe(key.add)
  return result
}

const damaged = (cause?: unknown) =>
  new Error('This is not a whole Remit backup: it is damaged, cut short or some other file.', {
    cause,
  })

type Backup = Awaited<ReturnType<typeof openBackup>>

/** Reads the header, and refuses a backup from a newer Remit. The caller reads the rest in order. */
async function openBackup(input: Readable) {
  // A failure of either stream reaches the reader through the last one.
  const lines = splitLines(pipeStreams(input, createGunzip(), () => {}))
  const next = () =>
    lines.next().catch((cause: unknown) => {
      throw damaged(cause)
    })

  async function nextLine(): Promise<Buffer> {
    const line = await next()
    if (line.done) throw damaged()
    return line.value
  }

  async function nextJson<T>(schema: z.ZodType<T>): Promise<T> {
    const line = await nextLine()
    try {
      return schema.parse(JSON.parse(line.toString()))
    } catch {
      throw damaged()
    }
  }

  const header = await nextJson(headerSchema)
  if (header.remitBackup > FORMAT || header.migrations > knownMigrations().length) {
    throw new Error('A newer Remit made this backup. Upgrade this one, and restore it again.')
  }

  return {
    header,
    nextSection: () => nextJson(sectionSchema),
    nextLine,
    /** Only here does gzip compare its checksum. */
    async finish() {
      if (!(await next()).done) throw damaged()
    },
  }
}

/** Runs one transaction with a fixed date format and no timeouts, whatever the server's settings. */
async function inTransaction<T>(
  databaseUrl: string,
  mode: string,
  work: (sql: TransactionSql) => Promise<T>,
) {
  const client = postgres(databaseUrl, { max: 1, connect_timeout: 5, onnotice: () => {} })
  try {
    return await client.begin(mode, async (sql) => {
      await sql`set local datestyle = iso`
      await sql`set local statement_timeout = 0`
      await sql`set local idle_in_transaction_session_timeout = 0`
      return work(sql)
    })
  } finally {
    await client.end({ timeout: 5 })
  }
}

/** All tables, with their columns except generated ones. The queue's tables are in another schema. */
const listTables = (sql: TransactionSql) =>
  sql<{ table: string; columns: string[] }[]>`
    select relname as table, array_agg(attname::text order by attnum) as columns
    from pg_class join pg_attribute on attrelid = pg_class.oid
    where relnamespace = current_schema()::regnamespace and relkind = 'r'
      and attnum > 0 and not attisdropped and attgenerated = ''
    group by relname order by relname`

const BLOCK_BYTES = 256 * 1024

/** Joins small pieces, since each write to gzip or to Postgres has a cost of its own. */
async function* inBlocks(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  const block: Buffer[] = []
  let bytes = 0
  for await (const piece of pieces) {
    block.push(piece)
    bytes += piece.length
    if (bytes < BLOCK_BYTES) continue
    yield Buffer.concat(block.splice(0))
    bytes = 0
  }
  if (bytes > 0) yield Buffer.concat(block)
}

const NEWLINE = 0x0a

/**
 * Yields each line with its newline, as bytes, because a row can be too long for a string. An
 * unfinished last line is dropped.
 */
export async function* splitLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  let begun: Buffer[] = []
  for await (const chunk of chunks) {
    let start = 0
    for (let end; (end = chunk.indexOf(NEWLINE, start) + 1) > 0; start = end) {
      yield Buffer.concat([...begun, chunk.subarray(start, end)])
      begun = []
    }
    begun.push(chunk.subarray(start))
  }
}
