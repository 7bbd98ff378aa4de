import { describeError, modelOf, type StopReason } from '@remit/core'
import { OutageError, reserveCall, type Checkpoint } from '@remit/core/store'
import { startAgent } from '../agent/agent.ts'
import { openSession } from '../briefing/open-session.ts'
import { startGateway } from '../gateway/start-gateway.ts'
import { supervise } from '../pace/supervise.ts'
import type { Slot } from '../slots/slots.ts'
import { makeTools } from '../tools/make-tools.ts'
import { openWorkspace } from '../workspace/open-workspace.ts'
import { hideCredentials } from '../worktree/hide-credentials.ts'
import { converse } from './converse.ts'
import type { Hold } from './hold-lease.ts'
import { assignment } from './messages.ts'
import type { Run } from './run.ts'
import { makeSession, type Session } from './session.ts'

/** Fills the slot, runs DSH in it, and checkpoints however that ends. */
export async function runAgent(
  run: Run,
  hold: Hold,
  slot: Slot,
  checkpoint: Checkpoint | null,
  notes: string[],
): Promise<StopReason> {
  const { store, lease, ticket, mandate, log } = run
  await using cleanup = new AsyncDisposableStack()
  const supervisor = cleanup.use(supervise(run))

  cleanup.use(
    await startGateway({
      socketPath: slot.gatewaySocket,
      endpoint: run.model,
      pin: { ...mandate, abilities: modelOf(run.policy, mandate.model), images: run.images },
      mask: run.secrets.mask,
      pacer: supervisor.pacer,
      silenceMs: run.policy.limits.modelSilenceSeconds * 1000,
      async reserve(call) {
        const reservation = await reserveCall(store, lease, mandate, run.policy, call)
        if (reservation.kind === 'refused') run.end({ kind: 'budget', limit: reservation.limit })
        return reservation
      },
    }),
  )

  // DSH boots while the worktree is being made. It is given no session until both are ready.
  const ready = Promise.withResolvers<Session>()
  const tools = makeTools(ready.promise, ticket)
  const booting = startAgent(
    { ...slot.online, gatewaySocket: slot.gatewaySocket },
    tools.all,
    run.secrets.mask,
  )
  const booted = booting.catch(() => null)
  cleanup.defer(async () => (await booted)?.close())
  const { workspace, notes: findings } = await openWorkspace(run, slot, checkpoint?.worktree)
  const agent = await booting

  const { model, effort } = mandate
  const instructions = run.secrets.mask(assignment(run))
  const { jobMs } = mandate.budget.turn
  const [hidden, briefing] = await Promise.all([
    hideCredentials(slot.offline, workspace.survey.start, run.repository.reveal),
    openSession(run, agent, workspace, {
      id: `ticket-${ticket.id}`,
      log: checkpoint?.log,
      model,
      effort,
      instructions,
      jobMs,
      services: run.repository.services,
    }),
  ])
  supervisor.start(agent, workspace, Boolean(checkpoint?.worktree.bundle))
  const session = makeSession(run, agent, workspace, hidden)
  ready.resolve(session)

  try {
    return await converse(session, hold, supervisor, [...briefing, ...findings, ...notes])
  } catch (error) {
    await agent.cancel(describeError(error))
    await tools.settled()
    // The agent was told that a tool failed. If it did not, a log that says so would have it repeated.
    if (error instanceof OutageError && error.mayHaveCommitted) throw error
    await session
      .checkpoint({ midTurn: !session.turn.concluded }, async () => {})
      .catch((cause: unknown) =>
        log.warn({ ticket: ticket.id, error: describeError(cause) }, 'could not checkpoint'),
      )
    throw error
  }
}
