import { mkdir, mkdtemp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { Log, RepositoryPolicy } from '@remit/core'
import { discoverRegistries } from '../egress/discover-registries.ts'
import { startEgress } from '../egress/start-egress.ts'
import { makeMirrors, type Mirror } from '../mirror/mirror.ts'
import { removeSlot, type SandboxSpec } from '../sandbox/sandbox.ts'

/** An empty directory for sandboxes to run over, with a way out to the package registries. */
export interface Slot extends AsyncDisposable {
  mirror: Mirror
  /** With no network, for our own git commands. */
  offline: SandboxSpec
  /** With the egress proxy. */
  online: SandboxSpec
  /** A short path at which this slot's gateway may listen. */
  gatewaySocket: string
}

export interface Slots {
  mirrorOf(repository: string): Promise<Mirror>
  open(ticket: { id: number; repository: string }, policy: RepositoryPolicy): Promise<Slot>
}

export interface SlotSettings {
  dataDir: string
  mounts: readonly string[]
}

export async function makeSlots({ dataDir, mounts }: SlotSettings, log: Log): Promise<Slots> {
  const slotsDir = join(dataDir, 'slots')
  const mirrorOf = makeMirrors(join(dataDir, 'mirrors'))
  const discovering = discoverRegistries()
  // Whatever is here was left by a worker that was killed. Checkpoints hold what mattered.
  await removeSlot(slotsDir)
  await mkdir(slotsDir, { recursive: true, mode: 0o700 })

  return {
    mirrorOf,
    async open({ id, repository }, { hosts }) {
      const onBlocked = (host: string) => log.info({ ticket: id, host }, 'a host was blocked')
      const [mirror, registries] = await Promise.all([mirrorOf(repository), discovering])
      await using cleanup = new AsyncDisposableStack()
      const slotDir = cleanup.adopt(await mkdtemp(join(slotsDir, 'slot-')), removeSlot)
      // A socket's path holds 107 bytes at most, which rules out the data directory.
      const socketDir = cleanup.adopt(await mkdtemp('/tmp/remit-slot-'), (dir) =>
        rm(dir, { recursive: true }),
      )
      const egressSocket = join(socketDir, 'egress')
      const egress = await startEgress({ socketPath: egressSocket, registries, hosts, onBlocked })
      cleanup.defer(egress.close)

      const offline = { slotDir, objectsDir: mirror.objectsDir, mounts, hidden: [dataDir] }
      const resources = cleanup.move()
      return {
        mirror,
        offline,
        online: { ...offline, egressSocket, env: registries.env },
        gatewaySocket: join(socketDir, 'gateway'),
        [Symbol.asyncDispose]: () => resources.disposeAsync(),
      }
    },
  }
}
