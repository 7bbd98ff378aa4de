import type { Log, ModelEndpoint, Source } from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import type { Store } from '@remit/core/store'

/** What the router is handed. */
export interface RouterServices {
  store: Store
  sources: readonly Source[]
  model: ModelEndpoint
  secrets: Secrets
  log: Log
}
