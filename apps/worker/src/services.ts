import type { Forge, Log, ModelEndpoint, Source } from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import type { Store } from '@remit/core/store'
import type { PreparedTrees } from './prepare/prepared-trees.ts'
import type { Slots } from './slots/slots.ts'
import type { Spares } from './spares/spares.ts'

/** What the worker is handed. */
export interface WorkerServices {
  store: Store
  sources: readonly Source[]
  forges: readonly Forge[]
  model: ModelEndpoint
  secrets: Secrets
  log: Log
}

/** What its Runs share. */
export interface RunServices extends WorkerServices {
  slots: Slots
  spares: Spares
  trees: PreparedTrees
}
