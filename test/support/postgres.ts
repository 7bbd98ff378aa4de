import { randomBytes } from 'node:crypto'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import postgres from 'postgres'
import { inject } from 'vitest'

/** The URL of a fresh, empty database, which lasts until the test run ends. */
export async function createDatabase(): Promise<string> {
  const answer = await text(connect(inject('postgresUrlSocket')))
  if (!answer.startsWith('postgres://')) throw new Error(answer)

  const name = `test_${randomBytes(8).toString('hex')}`
  const sql = postgres(answer, { max: 1 })
  try {
    await sql`create database ${sql(name)}`
  } finally {
    await sql.end()
  }
  const url = new URL(answer)
  url.pathname = name
  return url.href
}
