import { fileURLToPath } from 'node:url'
import { readMigrationFiles } from 'drizzle-orm/migrator'
import { drizzle } from 'drizzle-orm/postgres-js'
import { migrate as applyMigrations } from 'drizzle-orm/postgres-js/migrator'
import postgres from 'postgres'

const migrationsFolder = fileURLToPath(new URL('../../../../migrations', import.meta.url))

/** Safe to run from several processes at once. Refuses a database that a newer Remit has changed. */
export async function migrate(databaseUrl: string): Promise<void> {
  const client = postgres(databaseUrl, { max: 1, onnotice: () => {} })
  try {
    // Drizzle takes no lock of its own. This one goes with the connection.
    await client`select pg_advisory_lock(hashtext('remit migrations'))`
    await applyMigrations(drizzle(client), { migrationsFolder })
    const known = readMigrationFiles({ migrationsFolder }).map(({ folderMillis }) => folderMillis)
    const newer = await client`
      select id from drizzle.__drizzle_migrations where created_at > ${Math.max(...known)}`
    if (newer.length > 0) {
      throw new Error(
        'This database was upgraded by a newer Remit, and this one might damage it. ' +
          'Upgrade Remit, or restore a backup from before the upgrade.',
      )
    }
  } finally {
    await client.end()
  }
}
