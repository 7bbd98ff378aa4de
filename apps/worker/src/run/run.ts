// What gives a Run the right to act: its lease, and a Mandate that is still authorised.
import {
  describeError,
  isMessage,
  ruleStillGrants,
  sourceOf,
  type Forge,
  type Log,
  type Mandate,
  type Policy,
  type RepositoryPolicy,
  type Source,
  type StopReason,
} from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import type { Image, Providers } from '@remit/models'
import {
  currentPolicy,
  getTrigger,
  LeaseLostError,
  policyWithSettings,
  renewLease,
  type Lease,
  type Store,
  type Ticket,
} from '@remit/store'
import type { McpServers } from '../mcp/servers.ts'
import { retryTransient, type Foreground } from '../waiting.ts'
import type { Leftovers } from '../workspace/dependencies.ts'
import type { InstallCache } from '../workspace/install-cache.ts'
import type { RulesReader } from '../publish/commits/rules.ts'
import type { PrefetchedRemote } from '../workspace/remote.ts'
import type { RunDirs } from '../workspace/run-dirs.ts'
import type { SetupCache } from '../workspace/setup.ts'
import type { Spares } from '../workspace/spares.ts'

/** What the worker is given. */
export interface WorkerServices {
  store: Store
  sources: readonly Source[]
  forges: readonly Forge[]
  providers: Providers
  secrets: Secrets
  log: Log
}

/** What the Runs of one worker share. */
export interface RunServices extends WorkerServices {
  publicUrl?: string
  runDirs: RunDirs
  spares: Spares
  setups: SetupCache
  installs: InstallCache
  leftovers: Leftovers
  mcp: McpServers
  /** Signs the provider's state in a session's log. */
  replayKey: string
}

/** Only this folder uses it. Lower folders declare the few fields that they need. */
export interface Run extends RunServices, HeldLease {
  forge: Forge
  policy: Policy
  repository: RepositoryPolicy
  rules: RulesReader
  /** Its install and its submissions. The next spare is made between them. */
  foreground: Foreground
  /** The attached images that the model is shown, by their path in the sandbox. */
  images: Map<string, Image>
  /** For the first read of the remote. Unset if the Run has pushed since it was requested. */
  prefetched?: Promise<PrefetchedRemote | null>
  /** Logs an error that the Run survives, with its secrets masked. */
  warn: (message: string, error: unknown) => void
}

/** A trial's change is verified, but never published. */
export const mayPublish = ({ mandate, ticket }: HeldLease) => mandate.scope.write && !ticket.trial

/** Returns the current Policy. Ends the Run if that, or the actor's Source, no longer allows the Mandate. */
export async function checkAuthority(
  { store, sources }: WorkerServices,
  repositoryName: string,
  { actor: { sender, place, rule }, scope, triggerId }: Mandate,
  signal: AbortSignal,
): Promise<{ policy: Policy; repository: RepositoryPolicy }> {
  const { policy } = await currentPolicy(store)
  const repository = await policyWithSettings(store, policy, repositoryName)
  const source = sourceOf(sources, place)
  const isAuthorised = async () => {
    if (!rule) return source.isAuthorised(sender, place, policy, repositoryName)
    if (!ruleStillGrants(policy, rule, repositoryName, scope)) return false
    const trigger = await getTrigger(store, triggerId)
    const { repositories, standing } = await source.read(trigger, policy)
    return (
      repositories.includes(repositoryName) && (!isMessage(trigger) || standing === 'authorised')
    )
  }
  if (repository && (await retryTransient(isAuthorised, signal))) return { policy, repository }
  throw new RunEnded({ kind: 'unauthorised', actor: sender.name })
}

const HEARTBEATS_PER_LEASE = 4
const MAX_TIMER_MS = 2 ** 31 - 1

/** A Ticket as it was when a worker took its lease. */
interface LeasedTicket {
  lease: Lease
  ticket: Ticket
  mandate: Mandate
}

export interface HeldLease extends LeasedTicket {
  /** Aborts when the Run must end, with a `RunEnded` or a `LeaseLostError`. */
  signal: AbortSignal
  clock: Clock
  end(reason: StopReason): void
  /** Renews the lease now. A renewal also finds new input, or a stop. */
  renew(): void
  /** The listener is called after each renewal, with the position of the inbox's last entry. */
  onRenewed(listener: (inboxEnd: number) => void): void
}

/** Thrown to end a Run from anywhere inside it. */
export class RunEnded extends Error {
  override name = 'RunEnded'
  reason: StopReason

  constructor(reason: StopReason) {
    super(`The Run ended: ${reason.kind}.`)
    this.reason = reason
  }
}

/** Renews a lease until disposal. Aborts when the Run is stopped, runs out of time or loses the lease. */
export function holdLease(
  { store, log }: { store: Store; log: Log },
  leased: LeasedTicket,
): HeldLease & Disposable {
  const { lease, ticket, mandate } = leased
  const controller = new AbortController()
  const end = (reason: StopReason) => controller.abort(new RunEnded(reason))
  const lose = () => controller.abort(new LeaseLostError())
  let listener: ((inboxEnd: number) => void) | undefined

  const leaseMs = lease.seconds * 1000
  const leftMs = mandate.budget.activeMs - ticket.spent.activeMs
  const clock = startClock(leftMs, () => end({ kind: 'budget', limit: 'time' }))
  const expiry = setTimeout(lose, leaseMs)
  const heartbeat = setInterval(renew, leaseMs / HEARTBEATS_PER_LEASE)

  function renew() {
    store
      .transaction((tx) => renewLease(tx, lease, clock.freeMs()))
      .then(({ ticket, run }) => {
        expiry.refresh()
        if (run.interruption) end(run.interruption)
        else listener?.(ticket.inboxEnd)
      })
      .catch((error: unknown) => {
        if (error instanceof LeaseLostError) lose()
        else log.warn({ ticket: ticket.id, error: describeError(error) }, 'heartbeat failed')
      })
  }

  return {
    ...leased,
    signal: controller.signal,
    clock,
    end,
    renew,
    onRenewed: (given) => void (listener = given),
    [Symbol.dispose]() {
      clock[Symbol.dispose]()
      for (const timer of [expiry, heartbeat]) clearTimeout(timer)
    },
  }
}

/** Measures the part of a Run that counts against its Ticket's minutes. */
export interface Clock extends Disposable {
  /** Runs `work` without charging its time. */
  free<T>(work: () => Promise<T>): Promise<T>
  /** Charges time that had been free. */
  charge(ms: number): void
  /** All the time that has been free so far. */
  freeMs(): number
}

export function startClock(leftMs: number, onRunOut: () => void): Clock {
  const startedAt = performance.now()
  let pastFreeMs = 0
  let pauses = 0
  let pausedAt = 0
  let deadline: NodeJS.Timeout | undefined
  let isStopped = false

  const freeMs = () => pastFreeMs + (pauses > 0 ? performance.now() - pausedAt : 0)

  function setDeadline() {
    clearTimeout(deadline)
    if (pauses > 0 || isStopped) return
    const chargedMs = performance.now() - startedAt - pastFreeMs
    deadline = setTimeout(onRunOut, Math.min(Math.max(leftMs - chargedMs, 0), MAX_TIMER_MS))
  }
  setDeadline()

  return {
    freeMs,
    async free(work) {
      if (pauses++ === 0) pausedAt = performance.now()
      setDeadline()
      try {
        return await work()
      } finally {
        if (--pauses === 0) pastFreeMs += performance.now() - pausedAt
        setDeadline()
      }
    },
    charge(ms) {
      pastFreeMs -= ms
      setDeadline()
    },
    [Symbol.dispose]() {
      isStopped = true
      setDeadline()
    },
  }
}
