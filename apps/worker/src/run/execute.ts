// One Run, from its lease to its recorded stop reason.
import { rm } from 'node:fs/promises'
import {
  codeBlock,
  describeError,
  forgeOf,
  PermanentError,
  type Mandate,
  type StopReason,
} from '@remit/core'
import {
  endRun,
  fenceAction,
  hasUnpublishedChange,
  isOutage,
  LeaseLostError,
  loadCheckpoint,
  notify,
  unfinishedPublication,
  updateTicket,
  type Checkpoint,
} from '@remit/store'
import { renderPrompt } from '../agent/agent.ts'
import { renewMasks } from '../agent/old-masks.ts'
import { policyToAllow } from '../egress/allow-list.ts'
import { makeRulesReader } from '../publish/commits/rules.ts'
import { finishPublication } from '../publish/push.ts'
import { WorkflowRefusedError } from '../publish/push-refusal.ts'
import { makeForeground } from '../waiting.ts'
import { prefetchRemote } from '../workspace/remote.ts'
import { openAgentRunDir } from '../workspace/agent-run-dir.ts'
import { findTarget } from './model.ts'
import { watchOutages, type OutageWatch } from './outage.ts'
import {
  checkAuthority,
  mayPublish,
  RunEnded,
  type HeldLease,
  type Run,
  type RunServices,
} from './run.ts'
import { runAgent } from './run-agent.ts'
import { workflowTask } from './workflows.ts'

const MAX_ERROR_CHARS = 4000

// The agent chooses the hosts that get blocked, and must not be able to flood a Thread with them.
const MAX_BLOCKED_HOSTS = 20
const MAX_HOST_CHARS = 100

export async function executeRun(services: RunServices, held: HeldLease): Promise<void> {
  const { store, secrets, log } = services
  const fields = { ticket: held.ticket.id, run: held.lease.runId }
  log.info(fields, 'Run started')

  using outages = watchOutages(services, held)
  const reason = await work(services, held, outages).catch((thrown: unknown): StopReason => {
    const error: unknown = held.signal.aborted ? held.signal.reason : thrown
    if (error instanceof RunEnded) return error.reason
    if (error instanceof LeaseLostError) return { kind: 'lease-expired' }
    const detail = secrets.mask(describeError(error)).slice(0, MAX_ERROR_CHARS)
    if (error instanceof PermanentError) return { kind: 'crashed', detail }
    return { kind: 'crashed', detail, retry: isOutage(error) ? 'free' : 'counted' }
  })
  try {
    await store.transaction((tx) => endRun(tx, held.lease, reason, held.clock.freeMs()))
    log.info({ ...fields, reason }, 'Run ended')
  } catch (error) {
    if (!(error instanceof LeaseLostError)) throw error
    log.warn(fields, 'Run lost its lease; its turn in progress is dropped')
  }
}

/** Finishes a publication that an earlier Run recorded, then runs the agent if it has anything to do. */
async function work(
  services: RunServices,
  held: HeldLease,
  outages: OutageWatch,
): Promise<StopReason> {
  const { store, runDirs, spares, secrets, log } = services
  const { ticket, mandate } = held
  // If it fails, `readRemoteState` asks again, with retries, and reports the error.
  const prefetched = prefetchRemote(services, ticket).catch(() => null)
  const [authority, checkpoint, unfinished] = await Promise.all([
    checkAuthority(services, ticket.repository, mandate, held.signal),
    loadCheckpoint(store, ticket.id).then((it) => it && { ...it, log: renewMasks(it.log) }),
    unfinishedPublication(store, ticket.id),
  ])
  const forge = forgeOf(services.forges, ticket.repository)
  const warn = (message: string, error: unknown) =>
    log.warn({ ticket: ticket.id, error: secrets.mask(describeError(error)) }, message)
  const run: Run = {
    ...services,
    ...held,
    ...authority,
    forge,
    rules: makeRulesReader(forge, ticket, authority.repository, warn),
    foreground: makeForeground(),
    images: new Map(),
    prefetched: unfinished ? undefined : prefetched,
    warn,
  }
  await using cleanup = new AsyncDisposableStack()
  cleanup.defer(() => releaseRepository(run))

  const hasInput = ticket.inboxRead < ticket.inboxEnd
  const hasNextStep = hasInput || Boolean(unfinished ?? ticket.refusal)
  const note = checkpoint && resumeNote(checkpoint, mandate, hasNextStep)
  const notes = note ? [note] : []
  if (unfinished) {
    const mirror = await runDirs.mirrorOf(ticket.repository)
    const result = await finishPublication(run, mirror, unfinished).catch((error: unknown) => {
      if (!(error instanceof WorkflowRefusedError)) throw error
      notes.push(workflowTask(error))
    })
    if (result === 'behind') notes.push(renderPrompt('behind', { branch: unfinished.branch }))
  }

  if (notes.length === 0 && !hasInput) {
    if (ticket.refusal) return { kind: 'refused', violations: ticket.refusal }
    if (unfinished) return { kind: 'submitted' }
    // A question stays open across a stop or a crash. Checkpoints of 0.1.0 have only the stop reason.
    if (checkpoint?.hasAsked || checkpoint?.savedBy.stopReason?.kind === 'asked')
      return { kind: 'asked' }
    const hasChange = mayPublish(run) && (await hasUnpublishedChange(store, ticket.id))
    return { kind: hasChange ? 'unpublished' : 'finished' }
  }

  const model = { target: await findTarget(run, outages), outages }
  const image = await openImage(run)
  const runDir = cleanup.use(
    spares.take(ticket.repository, run.repository, image) ??
      (await openAgentRunDir(services, ticket.repository, run.repository, image)),
  )
  // It fails if the Run was stopped or has lost its lease, and nothing more may be said then.
  cleanup.defer(() => reportBlockedHosts(run, runDir.blocked).catch(() => {}))
  return await runAgent(run, runDir, model, checkpoint, notes)
}

/**
 * The note that wakes an agent without a new message, or null if it has nothing left to do.
 * `hasNextStep`: its change is being published or waits for approval, or there is input to read.
 */
export function resumeNote(
  { midTurn, worktree, savedBy }: Pick<Checkpoint, 'midTurn' | 'worktree' | 'savedBy'>,
  mandate: Pick<Mandate, 'id' | 'scope'>,
  hasNextStep: boolean,
): string | null {
  const reason = savedBy.stopReason
  // Only a person's command gives a Ticket a new Mandate and no input.
  const isContinued = savedBy.mandateId !== mandate.id
  const hasWrappedUp = reason?.kind === 'finished' && reason.near
  const hitLimit = reason?.kind === 'budget' || reason?.kind === 'no-progress'
  if (hitLimit || (hasWrappedUp && isContinued)) return renderPrompt('continued')
  if (midTurn) {
    const cause = reason?.kind === 'crashed' ? `The cause:\n${codeBlock(reason.detail)}` : ''
    return renderPrompt('carry-on', { cause })
  }
  const { bundle, localState } = worktree
  const hasWork = mandate.scope.write && Boolean(bundle ?? localState)
  return isContinued && hasWork && !hasNextStep && reason?.kind !== 'submitted'
    ? renderPrompt('continued')
    : null
}

/** A Ticket keeps the digest of its first Run, for as long as the Policy names the same image. */
async function openImage({ repository: { image: name }, ticket, runDirs, clock, signal }: Run) {
  if (!name) return undefined
  const pinned = ticket.environment?.image
  return await clock.free(() =>
    runDirs.images.open(pinned?.name === name ? pinned : { name }, signal),
  )
}

/** Names each blocked host once in a Ticket, with the Policy that would allow it. */
async function reportBlockedHosts(run: Run, blocked: Set<string>): Promise<void> {
  const { store, lease, ticket, repository, secrets } = run
  const known = ticket.blockedHosts
  const hosts = [...blocked]
    .filter((host) => host.length <= MAX_HOST_CHARS && secrets.mask(host) === host)
    .filter((host) => !known.includes(host))
    .slice(0, MAX_BLOCKED_HOSTS - known.length)
  if (hosts.length === 0) return
  const policy = policyToAllow(ticket.repository, [...repository.hosts, ...hosts])
  await store.transaction(async (tx) => {
    const current = await fenceAction(tx, lease)
    await notify(tx, current, [ticket.origin], { type: 'blocked', hosts, policy })
    await updateTicket(tx, current, { blockedHosts: [...known, ...hosts] })
  })
}

/** Removes this worker's copies of the repository, if its Forge wants none kept. */
async function releaseRepository({ forge, runDirs, installs, ticket }: Run) {
  if (!forge.release) return
  installs.forget(ticket.repository)
  await forge.release(ticket.repository)
  const { dir } = await runDirs.mirrorOf(ticket.repository)
  await rm(dir, { recursive: true, force: true, maxRetries: 5 })
}
