import { once } from 'node:events'
import { connect } from 'node:net'
import { inspect } from 'node:util'
import { describeError } from '@remit/core'
import { sql } from 'drizzle-orm'
import { expect, test } from 'vitest'
import { createDatabase } from '../../../test/support/postgres.ts'
import { isOutage, type Db } from './db.ts'
import { policies } from './schema/index.ts'
import { openStore } from './store.ts'

test("a failed query's error has the cause and none of the parameters", async () => {
  const databaseUrl = await createDatabase()
  const store = await openStore({ databaseUrl, leaseSeconds: 5, policyParts: [], log: console })
  const broken = sql`missing = ${'private words'}`
  const queries = [
    ({ db }: Db) => db.execute(sql`select where ${broken}`),
    ({ db }: Db) => db.select().from(policies).where(broken),
    ({ db }: Db) => db.delete(policies).where(broken),
    ({ db }: Db) => db.$count(policies, broken),
  ].map(
    (query) =>
      async (on: Db): Promise<unknown> =>
        query(on),
  )

  for (const query of queries) {
    for (const run of [() => query(store), () => store.transaction(query)]) {
      const error = await run().catch((cause: unknown) => cause)
      expect(describeError(error)).toBe('column "missing" does not exist')
      expect(inspect(error)).not.toContain('private words')
      expect(isOutage(error)).toBe(false)
    }
  }

  await store.close()
  expect(isOutage(await store.db.$count(policies).catch((cause: unknown) => cause))).toBe(true)
})

test('a process that freezes in the middle of a statement loses its locks', async () => {
  const databaseUrl = await createDatabase()
  const open = () => openStore({ databaseUrl, leaseSeconds: 1, policyParts: [], log: console })
  const [frozen, other] = [await open(), await open()]
  // With its first connection taken, the transaction needs a new socket.
  const first = await frozen.db.$client.reserve()
  const sockets = []
  frozen.db.$client.options.socket = async ({ path, host: [host], port: [port] }) => {
    const socket = connect(path ? { path } : { host, port })
    sockets.push(socket)
    await once(socket, 'connect')
    return socket
  }
  const lock = sql`select pg_advisory_xact_lock(1)`
  const stalled = Promise.withResolvers()
  const holding = frozen.db.transaction(async (tx) => {
    await tx.execute(lock)
    // The driver sends a statement's parameters only after it has read their types.
    sockets[0].pause()
    stalled.resolve()
    await tx.execute(sql`select ${1}::int`)
  })
  await stalled.promise

  await other.transaction(({ db }) => db.execute(lock))

  sockets[0].resume()
  await expect(holding).rejects.toThrow(/terminating connection|CONNECTION_CLOSED/)
  first.release()
  await Promise.all([frozen.close(), other.close()])
})
