// The state of a Ticket's session during a Run, and the checkpoints that store it.
import type { Notice, StopReason, Unsaved, Violation } from '@remit/core'
import {
  fenceAction,
  notify,
  replyPlaces,
  saveCheckpoint,
  saveLastCall,
  updateTicket,
  type CallResult,
  type Checkpoint,
  type Ticket,
  type Tx,
} from '@remit/store'
import { recoverLog, type Agent } from '../agent/agent.ts'
import type { Snapshot } from '../agent/connection.ts'
import type { Refusal } from '../publish/check/refusal.ts'
import { quotationRemover } from '../publish/privacy.ts'
import type { Workspace } from '../workspace/workspace.ts'
import { readTicketPatch } from './live-diff.ts'
import { inputId } from './messages.ts'
import type { Run } from './run.ts'

/** A Run's agent and worktree, and how far the agent has got. */
export interface TicketSession {
  run: Run
  agent: Agent
  workspace: Workspace
  turn: Turn
  /** The last inbox position that was sent to the agent. */
  delivered: number
  /** The last inbox position that the agent has reported as read. `turn` begins there. */
  read: number
  /** The position of an input that Remit is handling without the agent, or 0. */
  handling: number
  /** The refusal that waits for a person, if there is one. */
  refusal: Violation[] | null
  /** The ids of the inline comments that the agent has fetched with `read_more`. */
  readComments: Set<string>
  /** The id of the host tool call that is running. */
  callId: string | null
  lastCall: Checkpoint['lastCall']
  /** The log in the last checkpoint. */
  snapshot: Snapshot
  /** Checkpoints are saved one at a time, so that an older one cannot overwrite a newer. */
  saving: Promise<unknown>
}

/** What has happened since the agent last read a person's message. */
interface Turn {
  /** How the Run ends if the agent does nothing more. */
  stopReason: StopReason
  /** The agent has given its final reply, so a later Run need not tell it to carry on. */
  isFinished: boolean
  /** Each of these goes back to the agent once. */
  refusal: Refusal | null
  failedHook: boolean
  failedVerification: boolean
  refusedWorkflow: boolean
  remindedToSubmit: boolean
}

export const newTurn = (): Turn => ({
  stopReason: { kind: 'finished' },
  isFinished: false,
  refusal: null,
  failedHook: false,
  failedVerification: false,
  refusedWorkflow: false,
  remindedToSubmit: false,
})

export const sessionId = ({ id }: Pick<Ticket, 'id'>) => `ticket-${id}`

/** `resumed` is the checkpoint whose log the agent has opened, if any. */
export function makeSession(
  run: Run,
  agent: Agent,
  workspace: Workspace,
  resumed: Checkpoint | null,
): TicketSession {
  const { inboxRead, refusal } = run.ticket
  const turn = newTurn()
  if (resumed?.midTurn && resumed.hasAsked) turn.stopReason = { kind: 'asked' }
  return {
    run,
    agent,
    workspace,
    turn,
    delivered: inboxRead,
    read: inboxRead,
    handling: 0,
    refusal,
    readComments: new Set(),
    callId: null,
    lastCall: resumed?.lastCall ?? null,
    snapshot: { log: resumed?.log ?? new Uint8Array(), read: [] },
    saving: Promise.resolve(),
  }
}

/** `unsaved` is set if the log lacks the latest steps. */
type SavedLog = Snapshot & { unsaved?: Unsaved[] }

interface CheckpointOptions<T> {
  midTurn: boolean
  /** More writes, in the checkpoint's transaction. */
  write(tx: Tx, ticket: Ticket): Promise<T>
  /** The result of the running tool call, which is true once that transaction has committed. */
  result?: string | ((written: T) => CallResult)
  takeSnapshot?: () => Promise<SavedLog>
  /** Stands for the worktree, unless another checkpoint has come since. */
  ahead?: ReturnType<typeof readWorktreeAhead>
}

/** Saves the log, the worktree and the inbox cursor, in one transaction with `write`. */
export function checkpointWith<T>(session: TicketSession, options: CheckpointOptions<T>) {
  const { ahead } = options
  const known = ahead?.saving === session.saving ? ahead.files : undefined
  return inTurn(session, () => save(session, options, known ?? readWorktree(session)))
}

/** Reads the worktree while the agent waits for a tool, so that the tool's checkpoint need not. */
export function readWorktreeAhead(session: TicketSession) {
  const files = inTurn(session, () => readWorktree(session))
  return { files, saving: session.saving }
}

function inTurn<T>(session: TicketSession, work: () => Promise<T>): Promise<T> {
  const done = session.saving.then(work)
  session.saving = done.catch(() => {})
  return done
}

const readWorktree = ({ run, workspace }: TicketSession) =>
  Promise.all([
    workspace.save(),
    // The work is saved even if its diff cannot be made.
    readTicketPatch(run, workspace).catch(() => undefined),
  ])

const writeNothing = async () => {}

export const checkpoint = (session: TicketSession, { midTurn }: { midTurn: boolean }) =>
  checkpointWith(session, { midTurn, write: writeNothing })

/** The checkpoint of a Run that was cut off. The agent need not be alive. */
export const checkpointAfterAbort = (session: TicketSession) =>
  checkpointWith(session, {
    midTurn: !session.turn.isFinished,
    write: writeNothing,
    takeSnapshot: () => session.agent.snapshot().catch(() => recoverSnapshot(session)),
  })

/**
 * An agent may claim work that it has not done, so Remit adds that its turn published nothing. Under
 * a Mandate for a plan, the answer is the plan.
 */
export const lastAnswer =
  ({ run, turn, read }: TicketSession, text: string) =>
  ({ id, spent }: Ticket): Notice => {
    const { write, isPlan } = run.mandate.scope
    if (isPlan) return { type: 'plan', text, plan: { ticketId: id, position: read }, spent }
    return {
      type: 'answer',
      text,
      spent,
      isUnchanged: write && turn.stopReason.kind !== 'submitted',
    }
  }

/**
 * Sends a notice to the people who wait for one, in one transaction with a checkpoint, so that no
 * later Run repeats it. A `final` reply marks the input read so far as answered.
 */
export async function reply(
  session: TicketSession,
  makeNotice: (ticket: Ticket) => Notice | null,
  { final, result }: { final: boolean; result?: string },
): Promise<void> {
  const { run, read: position } = session
  const removeQuotations = await quotationRemover(run.store, run.ticket.id)
  await checkpointWith(session, {
    midTurn: !final,
    result,
    async write(tx, ticket) {
      await fenceAction(tx, run.lease)
      const notice = makeNotice(ticket)
      if (notice) {
        for (const place of await replyPlaces(tx, ticket, position)) {
          await notify(tx, ticket, [place], removeQuotations(notice, place))
        }
      }
      if (final && position > ticket.inboxAnswered) {
        await updateTicket(tx, ticket, { inboxAnswered: position })
      }
    },
  })
}

async function save<T>(
  session: TicketSession,
  options: CheckpointOptions<T>,
  files: ReturnType<typeof readWorktree>,
): Promise<T> {
  const { run, agent, callId } = session
  const { result, takeSnapshot = (): Promise<SavedLog> => agent.snapshot() } = options
  let { lastCall } = session
  const [{ log, read, unsaved: lostFromLog = [] }, [work, patch]] = await Promise.all([
    takeSnapshot(),
    files,
  ])
  session.snapshot = { log, read }

  let inboxRead = run.ticket.inboxRead
  while (inboxRead < session.delivered && read.includes(inputId(inboxRead + 1))) inboxRead += 1
  const values = {
    log,
    worktree: work.worktree,
    patch,
    unsaved: [...work.unsaved, ...lostFromLog].map((lost) =>
      'paths' in lost ? { ...lost, paths: lost.paths.map((path) => run.secrets.mask(path)) } : lost,
    ),
    midTurn: options.midTurn || inboxRead > session.read,
    hasAsked: session.turn.stopReason.kind === 'asked',
    inboxRead: Math.max(inboxRead, session.handling),
  }
  const written = await run.store.transaction(async (tx) => {
    const written = await options.write(tx, await saveCheckpoint(tx, run.lease, values))
    if (result && callId) {
      const outcome = typeof result === 'string' ? { text: result } : result(written)
      lastCall = { id: callId, ...outcome }
    }
    await saveLastCall(tx, run.lease, lastCall)
    return written
  })
  if (result) session.lastCall = lastCall
  return written
}

/** Reads a dead agent's log. A log only grows, so one that does not extend the last is damaged. */
async function recoverSnapshot(session: TicketSession): Promise<SavedLog> {
  const { run, workspace, snapshot: last } = session
  const found = await recoverLog(workspace.runDir.offline, sessionId(run.ticket)).catch(() => null)
  const extendsLast =
    found?.log.length && Buffer.compare(found.log.subarray(0, last.log.length), last.log) === 0
  return found && extendsLast ? found : { ...last, unsaved: [{ cause: 'session' }] }
}
