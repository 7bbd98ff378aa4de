// Upkeep of a Ticket's pull request: repairs conflicts and failing CI, and marks it ready.
import {
  code,
  codeBlock,
  describeError,
  forgeOf,
  nextUpkeepStep,
  PermanentError,
  stateName,
  type Check,
  type Forge,
  type Log,
  type Policy,
  type PullRequest,
  type PullRequests,
  type UpkeepStep,
} from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import {
  appendInput,
  cancelLaterLook,
  currentPolicy,
  findUpkeep,
  holdIfRestored,
  inboxAfter,
  lastDelivered,
  lockTicket,
  notify,
  postNotice,
  updateUpkeep,
  type Store,
  type Ticket,
  type Tx,
  type Upkeep,
} from '@remit/store'
import { branchRef } from '../git/formats.ts'
import { tryMerge, withScratch } from '../git/host/scratch.ts'
import { relevantPart } from '../workspace/log-excerpt.ts'
import type { RunDirs } from '../workspace/run-dirs.ts'
import { removeOverlaps, updateOverlaps } from './overlaps.ts'

const MAX_PATHS_NAMED = 50
const MAX_REPORT_CHARS = 12_000
const MAX_REPORTED_CHECKS = 4

interface UpkeepContext {
  store: Store
  forges: readonly Forge[]
  runDirs: Pick<RunDirs, 'mirrorOf'>
  secrets: Secrets
  log: Log
}

/**
 * Reads the current state of a Ticket's own pull request, and takes the next step. An event only
 * requests this, so one that is late, repeated or about an old head does no harm.
 */
export async function runUpkeep(context: UpkeepContext, ticketId: number): Promise<void> {
  const { store, secrets, log } = context
  const [found, { policy }] = await Promise.all([findUpkeep(store, ticketId), currentPolicy(store)])
  if (!found) return
  const { ticket, upkeep } = found
  const isTimeUp = upkeep.lookAgainAt !== null && upkeep.lookAgainAt <= new Date()
  if (upkeep.looksTaken === upkeep.looksWanted && !isTimeUp) return
  try {
    if (ticket.state === 'ended') await removeOverlaps(store, ticket)
    // The end of a Run requests upkeep again.
    const isWaiting = ticket.state === 'waiting'
    if (isWaiting && policy.repositories[ticket.repository])
      await takeNextStep(context, policy, ticket, upkeep)
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error
    const fields = { ticket: ticketId, error: secrets.mask(describeError(error)) }
    log.warn(fields, 'the upkeep of a pull request failed')
  }
  await updateUpkeep(store, ticketId, { looksTaken: upkeep.looksWanted })
  if (isTimeUp) await cancelLaterLook(store, upkeep)
}

async function takeNextStep(
  context: UpkeepContext,
  policy: Policy,
  ticket: Ticket,
  before: Upkeep,
) {
  const { store, forges, runDirs, secrets } = context
  const { id, repository } = ticket
  const startedAt = new Date()
  const forge = forgeOf(forges, repository)
  const { pullRequests } = forge
  if (!ticket.pullRequest || !pullRequests) return
  const pull = await pullRequests.get(repository, ticket.pullRequest.number)
  if (pull.state !== 'open') return

  const { baseBranch } = pull
  const refs = [baseBranch, ticket.branch].map(branchRef)
  const [mirror, remote] = await Promise.all([
    runDirs.mirrorOf(repository),
    forge.remote(repository),
  ])
  const tips = await mirror.fetch(remote, refs)
  const [base, head] = refs.map((ref) => tips.get(ref))
  if (!base || !head) return
  // Before CI is read, so that a check which ends meanwhile is matched to this Ticket.
  await updateUpkeep(store, id, { head, baseBranch })
  const upkeep = { ...before, head, baseBranch }

  const { conflicts } = await withScratch(mirror, (git) => tryMerge(git, head, base))
  if (conflicts.length === 0) {
    await updateOverlaps(store, { ticket, upkeep }, { mirror, remote, base })
  }
  // A Ticket that waits for anything else is waiting for a person already.
  if (stateName(ticket.status) !== 'review') return

  const [checks, delivered, entries] = await Promise.all([
    // Conflicts come first, and are repaired even where the credential may not read CI.
    conflicts.length > 0 ? [] : pullRequests.checks(repository, head),
    lastDelivered(store, id),
    inboxAfter(store, id, 0),
  ])
  const result = delivered?.verification.result
  const isVerified = result === 'passed' && delivered?.commit === head
  // CI most likely runs the same altered tests.
  const hasOtherTests = delivered?.verification.altered ?? delivered?.verification.oldTestsFail
  const hasNone = result === 'not-configured' && !hasOtherTests
  const verification = isVerified ? 'passed' : hasNone ? 'none' : 'not-passed'
  // Finding out takes several requests, and matters only to a verified draft with no checks.
  const mayLackCi =
    isVerified && pull.draft && !upkeep.markedReady && checks.length + conflicts.length === 0
  const hasCi = !mayLackCi || (await pullRequests.hasCi(repository, { ...pull, headCommit: head }))
  const isFresh = upkeep.lookAgainAt !== null && upkeep.lookAgainAt > startedAt
  const named = conflicts.slice(0, MAX_PATHS_NAMED)
  const { obstacle } = upkeep
  const state = { head, checks, conflicts: named, verification, hasCi, isFresh, obstacle } as const
  const inputs = entries.map(({ input }) => input)
  const step = nextUpkeepStep(state, inputs, policy.limits.repairRounds)
  let detail = ''
  if (step.step === 'repair') {
    detail =
      step.kind === 'ci' ? await describeFailures(checks, secrets) : step.names.map(code).join(', ')
  }
  const isRecorded = await ifUnchanged(store, ticket, (tx, locked) =>
    recordStep(tx, locked, upkeep, step, detail),
  )
  if (isRecorded && step.step === 'mark-ready' && !upkeep.markedReady) {
    await markReady(store, pullRequests, ticket, { ...pull, place: upkeep.place })
  }
}

async function markReady(
  store: Store,
  pullRequests: PullRequests,
  ticket: Ticket,
  { number, draft, place }: PullRequest,
) {
  const { id, repository, branch, language } = ticket
  try {
    if (draft) await pullRequests.markReady(repository, number)
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error
    // The key makes this one notice, however often the Forge refuses.
    const key = `not-marked-ready:${branch}`
    const notice = { type: 'remark', remark: 'not-marked-ready' } as const
    await store.transaction((tx) => postNotice(tx, { key, ticketId: id, place, language, notice }))
    throw error
  }
  const isRecorded = await ifUnchanged(store, ticket, (tx) =>
    updateUpkeep(tx, id, { markedReady: true }),
  )
  // A follow-up has arrived meanwhile, and its Run may assume that the pull request is a draft.
  if (!isRecorded && draft) await pullRequests.markDraft(repository, number)
}

/** Acts on the locked Ticket if it still waits for review with no new input, and says whether it did. */
const ifUnchanged = (
  store: Store,
  seen: Ticket,
  act: (tx: Tx, locked: Ticket) => Promise<unknown>,
) =>
  store.transaction(async (tx) => {
    const locked = await lockTicket(tx, seen.id)
    const unchanged = stateName(locked.status) === 'review' && locked.inboxEnd === seen.inboxEnd
    if (unchanged) await act(tx, locked)
    return unchanged
  })

async function recordStep(
  tx: Tx,
  ticket: Ticket,
  upkeep: Upkeep,
  step: UpkeepStep,
  detail: string,
) {
  const { place, head: commit, baseBranch } = upkeep
  if (step.step === 'wait') return
  if (step.step === 'repair' && (await holdIfRestored(tx, ticket))) return
  await cancelLaterLook(tx, upkeep)
  const obstacle = step.step === 'ask' ? step.obstacle : null
  const isNew = obstacle?.kind !== upkeep.obstacle?.kind
  await updateUpkeep(tx, ticket.id, { obstacle, ...(isNew && { obstacleSince: new Date() }) })
  if (obstacle && isNew) await notify(tx, ticket, [place], { type: 'obstacle', obstacle })
  if (step.step !== 'repair') return
  const input = {
    kind: 'repair',
    author: 'Remit',
    of: step.kind,
    commit,
    baseBranch,
    text: detail,
  } as const
  await appendInput(tx, ticket, { triggerId: null, place, input })
}

/** The failing checks with the relevant part of their logs, as Markdown. Empty if none fails. */
export async function describeFailures(checks: Check[], secrets: Secrets): Promise<string> {
  const failing = checks.filter(({ result }) => result === 'failed')
  const shareChars = MAX_REPORT_CHARS / Math.min(failing.length, MAX_REPORTED_CHECKS)
  const parts = failing.map(async (check, index) => {
    const heading = `${code(check.name)} failed.`
    // Masked first, since a cut could leave half a secret that no longer looks like one.
    const report = index < MAX_REPORTED_CHECKS && secrets.mask(await check.report())
    return report ? `${heading}\n${codeBlock(relevantPart(report, shareChars))}` : heading
  })
  return (await Promise.all(parts)).join('\n\n')
}
