import { once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { createServer } from 'node:net'
import { join } from 'node:path'
import type { TestProject } from 'vitest/node'
import type { EmbeddedPostgres } from '../../packages/core/src/store/embedded/embedded-postgres.ts'

declare module 'vitest' {
  interface ProvidedContext {
    postgresUrlSocket: string
  }
}

/**
 * One throwaway Postgres for the whole run. It starts when a test first asks this socket for its
 * URL, so a run of pure tests never waits for it.
 */
export default async function setUp(project: TestProject) {
  const dir = await mkdtemp('/tmp/remit-test-')
  const socketPath = join(dir, 'url.sock')
  let postgres: Promise<EmbeddedPostgres> | undefined

  const server = createServer((socket) => {
    postgres ??= import('../../packages/core/src/store/embedded/embedded-postgres.ts').then(
      (module) => module.startEmbeddedPostgres(dir),
    )
    socket.on('error', () => socket.destroy())
    postgres.then(
      ({ url }) => socket.end(url),
      (error: unknown) => socket.end(String(error)),
    )
  })
  await once(server.listen(socketPath), 'listening')
  project.provide('postgresUrlSocket', socketPath)

  return async () => {
    server.close()
    await (await postgres)?.stop()
    await rm(dir, { recursive: true })
  }
}
