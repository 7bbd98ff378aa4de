// The `submit` tool, and its refusals.
import { isDeepStrictEqual } from 'node:util'
import { PermanentError, renderSetAside, renderViolations, withHookFailure } from '@remit/core'
import {
  fenceAction,
  notify,
  recordPublication,
  recordRefusal,
  recordTrial,
  replyPlaces,
  reportedSetAside,
  updateTicket,
  type Publication,
} from '@remit/store'
import { renderPrompt } from '../agent/agent.ts'
import type { ToolResult } from '../agent/protocol.ts'
import { WorktreeError } from '../git/sandboxed/script.ts'
import { findSetAside } from '../git/sandboxed/set-aside.ts'
import type { Refusal } from '../publish/check/refusal.ts'
import { signWork } from '../publish/commits/sign.ts'
import { finishPublication } from '../publish/push.ts'
import { WorkflowRefusedError } from '../publish/push-refusal.ts'
import { checkSubmission, pushTarget, type Submission } from '../publish/submit.ts'
import { explainFailure, verify } from '../publish/verify.ts'
import {
  checkpointWith,
  lastAnswer,
  readWorktreeAhead,
  reply,
  type TicketSession,
} from './checkpoint.ts'
import { responseOf, updateTextOnly } from './revision.ts'
import { checkAuthority, type Run } from './run.ts'
import { mendWorkflows } from './workflows.ts'

/** What the agent is told of its `submit`, by the state of the publication. */
export const SUBMIT_RESULTS: Record<Publication['state'], string> = {
  recorded: 'Accepted. Remit is publishing it, and will tell the requester.',
  published: 'Published, and the requester has been told.',
  late: 'Its pull request has closed. The requester knows where the work is kept.',
  abandoned: 'It was not published. Your work is still in the checkout, to be submitted again.',
}

const sendBack = (text: string): ToolResult => ({ text, isError: true })

/**
 * Checks, verifies and publishes the agent's work, or sends it back. A refusal or a failed
 * verification is sent back once in a turn, and never if the submission `isFinal`.
 */
export async function submit(
  session: TicketSession,
  submission: Submission,
  signal: AbortSignal,
  { isFinal = false } = {},
): Promise<ToolResult> {
  const { run, workspace, turn } = session
  const { store, lease, ticket, mandate, secrets } = run
  const masked = maskSubmission(submission, secrets)
  const { summary, whole } = masked

  async function answerOnly(text: string) {
    await reply(session, lastAnswer(session, summary), { final: true, result: text })
    turn.isFinished = true
    return { text, endsTurn: true }
  }
  if (mandate.scope.isPlan) return answerOnly('Posted as your plan. Nothing is published yet.')
  if (!mandate.scope.write) return answerOnly('Answered. This Ticket publishes no changes.')

  const authorise = () => checkAuthority(run, ticket.repository, mandate, signal)
  const rules = run.rules.readNow(workspace.remoteState, signal)
  // An answer needs no rules.
  rules.catch(() => {})
  function sendsBack() {
    const isFirst = !turn.failedHook
    turn.failedHook = true
    return isFirst && !isFinal
  }
  await using held = new AsyncDisposableStack()
  let ahead: ReturnType<typeof readWorktreeAhead> | undefined
  const readAhead = () => void (ahead ??= readWorktreeAhead(session))
  // The worktree is read beside the tests or, if there are none, beside the checks.
  const onCommitted = workspace.build.setup.verify.length === 0 ? readAhead : undefined
  const context = { ...run, scope: mandate.scope, authorise, signal, rules, sendsBack, held }
  const checked = await checkSubmission({ ...context, onCommitted }, workspace, masked)
  if (checked.kind === 'empty') {
    const reminder = !isFinal && !turn.remindedToSubmit && (await setAsideReminder(session))
    if (reminder) {
      turn.remindedToSubmit = true
      return sendBack(reminder)
    }
    const isUpdated = !isFinal && (await updateTextOnly(session, whole, signal))
    if (!isUpdated) return await answerOnly('Answered. There were no changes to publish.')
    return await answerOnly("Answered, and the pull request's text is updated. No files changed.")
  }
  if (checked.kind === 'needs-agent') return sendBack(checked.task)
  if (checked.kind === 'refused') return await refuse(session, checked.refusal, isFinal)
  turn.refusal = null
  await dropRefusal(session)

  const { work, authority, hooks } = checked
  const checkedAt = workspace.remoteState
  const verified = await verify({ ...run, ...authority, signal }, workspace, work, readAhead)
  const tested = { gaps: workspace.gaps, ...verified.verification }
  if (tested.result === 'failed' && !turn.failedVerification && !isFinal) {
    turn.failedVerification = true
    void workspace.dependencies.fillStandby(work)
    return sendBack(await explainFailure(workspace, tested, verified.log ?? '', signal))
  }
  const verification = withHookFailure(tested, hooks?.failure)
  if (ticket.trial) {
    await store.transaction((tx) => recordTrial(tx, lease, { verification: verification.result }))
    turn.stopReason = { kind: 'submitted' }
    return await answerOnly('Received.')
  }

  const { destination } = workspace.remoteState
  const isNewBranch = !workspace.remoteState.tips[destination.branch] && !destination.detour
  // Verifying can take minutes. If a force-push has removed commits meanwhile, a push would restore them.
  const isDue = !isNewBranch || hooks || 'command' in verification
  const task = isDue && (await workspace.refresh({ isCurrent: true, mayLag: isNewBranch }))
  if (task) return sendBack(task)

  signal.throwIfAborted()
  const target = pushTarget(ticket.branch, destination, verification)
  const response = await responseOf(session, submission.fixed)
  const said = { ...whole, summary, verification, response }
  async function publish() {
    const signed = await signWork({ ...run, signal }, workspace, work, await rules)
    const isAsChecked =
      signed === work && isDeepStrictEqual(workspace.remoteState.tips, checkedAt.tips)
    const publication = await checkpointWith(session, {
      midTurn: false,
      ahead: isAsChecked ? ahead : undefined,
      write: (tx) => recordPublication(tx, lease, { ...signed, ...target, ...said }),
      result: ({ id }) => ({ publicationId: id }),
    })
    turn.isFinished = true
    return finishPublication(run, workspace.runDir.mirror, { ...publication, ...signed })
  }
  const again = () => submit(session, submission, signal, { isFinal })

  const result = await publish().catch((error: unknown) => {
    if (error instanceof PermanentError) turn.isFinished = false
    if (error instanceof WorkflowRefusedError || error instanceof WorktreeError) return error
    if (run.rules.learnFrom(error)) return 'unsigned' as const
    throw error
  })
  if (result === 'unsigned') return await again()
  if (result instanceof WorktreeError) return sendBack(result.message)
  const nextTask = await workspace.refresh()
  if (result instanceof WorkflowRefusedError) {
    return await mendWorkflows(session, result, { again, isFinal })
  }
  if (result === 'behind') {
    turn.isFinished = false
    return sendBack(nextTask ?? renderPrompt('behind', { branch: destination.branch }))
  }
  turn.stopReason = { kind: 'submitted' }
  return { text: SUBMIT_RESULTS[result], endsTurn: true }
}

const maskSubmission = (
  { title, summary, whole, fixed }: Submission,
  { mask }: Run['secrets'],
) => ({
  title: mask(title),
  summary: mask(summary),
  whole: { title: mask(whole.title), description: mask(whole.description) },
  fixed,
})

async function refuse(
  session: TicketSession,
  refusal: Refusal,
  isFinal: boolean,
): Promise<ToolResult> {
  const { turn } = session
  if (!turn.refusal && !isFinal) {
    turn.refusal = refusal
    const violations = renderViolations(refusal.violations, 'en')
    return sendBack(renderPrompt('refused', { violations }))
  }
  const text = 'Refused again. A person will decide.'
  await escalateRefusal(session, refusal, text)
  return { text, isError: true, endsTurn: true }
}

/** Asks a person to decide on a refusal. It stays until it is approved, or the changes are gone. */
export async function escalateRefusal(
  session: TicketSession,
  { violations, patch }: Refusal,
  result?: string,
): Promise<void> {
  await checkpointWith(session, {
    midTurn: false,
    result,
    async write(tx, ticket) {
      await fenceAction(tx, session.run.lease)
      const { inboxRead, spent } = ticket
      const reason = { kind: 'refused', violations } as const
      const places = await replyPlaces(tx, ticket, inboxRead)
      await notify(tx, ticket, places, { type: 'halted', reason, spent, unread: 0 })
      await recordRefusal(tx, ticket, violations, patch)
      await updateTicket(tx, ticket, { inboxAnswered: inboxRead })
    },
  })
  session.refusal = violations
  session.turn.isFinished = true
}

export async function dropRefusal(session: TicketSession): Promise<void> {
  if (!session.refusal) return
  const { store, lease } = session.run
  await store.transaction(async (tx) =>
    updateTicket(tx, await fenceAction(tx, lease), { refusal: null }),
  )
  session.refusal = null
}

/** The set-aside work that no stored notice has named yet. */
export async function unreportedWork({ run, workspace }: TicketSession) {
  const found = await findSetAside(workspace.runDir.offline, workspace.publishedCommits())
  const reported = await reportedSetAside(run.store, run.ticket.id)
  return found.filter(({ fingerprint }) => !reported.has(fingerprint))
}

export async function setAsideReminder(session: TicketSession): Promise<string | null> {
  const work = await unreportedWork(session)
  return work.length > 0 ? renderPrompt('set-aside', { work: renderSetAside(work, 'en') }) : null
}
