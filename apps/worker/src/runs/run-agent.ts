import { describeError, modelOf, type StopReason } from '@remit/core'
import { OutageError, reserveCall, type Checkpoint } from '@remit/core/store'
import { firstNotes, openSession } from '../briefing/open-session.ts'
import { supervise } from '../pace/supervise.ts'
import type { AgentSlot } from '../slots/agent-slot.ts'
import { makeTools } from '../tools/make-tools.ts'
import { openWorkspace } from '../workspace/open-workspace.ts'
import type { Survey } from '../workspace/survey-remote.ts'
import { converse } from './converse.ts'
import type { Hold } from './hold-lease.ts'
import { assignment } from './messages.ts'
import type { Run } from './run.ts'
import { makeSession, type Session } from './session.ts'

/** Fills the slot, runs DSH in it, and checkpoints however that ends. */
export async function runAgent(
  run: Run,
  hold: Hold,
  slot: AgentSlot,
  checkpoint: Checkpoint | null,
  notes: string[],
): Promise<StopReason> {
  const { store, lease, ticket, mandate, log } = run
  await using cleanup = new AsyncDisposableStack()
  const supervisor = cleanup.use(supervise(run))
  cleanup.defer(() => slot.dismiss())
  slot.gateway.serve({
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
  })

  // DSH boots and reads its log while the worktree is being made. No message comes before both.
  const ready = Promise.withResolvers<Session>()
  const tools = makeTools(ready.promise, ticket)
  const opening = slot.agent.then((agent) =>
    openSession(run, agent, {
      id: `ticket-${ticket.id}`,
      log: checkpoint?.log,
      model: mandate.model,
      effort: mandate.effort,
      instructions: run.secrets.mask(assignment(run)),
      jobMs: mandate.budget.turn.jobMs,
      tools: tools.all,
      services: run.repository.services,
    }),
  )
  opening.catch(() => {})
  const {
    workspace,
    notes: findings,
    hidden,
  } = await openWorkspace(run, slot, checkpoint?.worktree)
  const briefing = await firstNotes(run, workspace, await opening)
  const agent = await slot.agent
  wantSpare(run, workspace.survey)
  supervisor.start(agent, workspace, Boolean(checkpoint?.worktree.bundle))
  const session = makeSession(run, agent, workspace, hidden)
  ready.resolve(session)

  try {
    return await converse(session, hold, supervisor, [...briefing, ...findings, ...notes])
  } catch (error) {
    await agent.cancel(describeError(error))
    // The provider need not go on writing for as long as the checkpoint takes.
    slot.gateway.hangUp()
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

function wantSpare({ spares, forge, ticket, repository }: Run, survey: Survey) {
  const { defaultBranch: branch, committer, tips } = survey
  const commit = tips[branch]
  // A Forge with `release` wants nothing kept between Runs.
  if (!commit || forge.release) return
  const tracking = { [branch]: commit }
  spares.want(ticket.repository, repository, { branch, commit, committer, tracking })
}
