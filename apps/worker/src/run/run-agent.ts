// The part of a Run that needs an agent: its workspace, its session and its conversation.
import { isDeepStrictEqual } from 'node:util'
import { describeError, type Environment, type StopReason } from '@remit/core'
import {
  confirmCheckpoint,
  listNotes,
  mandatesUpTo,
  OutageError,
  saveEnvironment,
  type Checkpoint,
} from '@remit/store'
import { readRemoteState } from '../workspace/remote.ts'
import type { AgentRunDir } from '../workspace/agent-run-dir.ts'
import { environmentOf } from '../workspace/setup.ts'
import { makeBuildContext } from '../workspace/build-context.ts'
import { openWorkspace } from '../workspace/workspace.ts'
import { briefAgent, openSession } from './briefing.ts'
import { checkpointAfterAbort, makeSession, type TicketSession } from './checkpoint.ts'
import { applyChoice, nextChoice } from './choice.ts'
import { conventionNotes } from './conventions.ts'
import { runConversation } from './conversation.ts'
import { offerMcpTools } from './mcp-tools.ts'
import { describeMandates } from './messages.ts'
import { serveModel, type RunModel } from './model.ts'
import { supervise } from './pace.ts'
import type { Run } from './run.ts'
import { siblingNotes } from './siblings.ts'
import { makeTools } from './tools.ts'

/** Starts DSH in the run directory, and saves a checkpoint however the conversation ends. */
export async function runAgent(
  run: Run,
  runDir: AgentRunDir,
  model: RunModel,
  checkpoint: Checkpoint | null,
  notes: string[],
): Promise<StopReason> {
  const { ticket, mandate, clock } = run
  const warn = (message: string) => (error: unknown) => run.warn(message, error)
  await using cleanup = new AsyncDisposableStack()
  const supervisor = cleanup.use(supervise(run))
  cleanup.defer(() => runDir.stopAgent())
  serveModel(run, runDir, supervisor, model)

  const ready = Promise.withResolvers<TicketSession>()
  const tools = makeTools(ready.promise, ticket)
  const mcpTools = offerMcpTools(run, cleanup.use(run.mcp.openSession()), ready.promise)
  const choice = checkpoint && (await nextChoice(run))
  const mandates = mandate.predecessorId ? await mandatesUpTo(run.store, mandate) : [mandate]

  const { agent, workspace, opened, firstNotes } = await clock.free(async () => {
    const remoteState = await readRemoteState(run, runDir.mirror, () => run.prefetched)
    const discard = choice?.to === 'discard'
    // No model is called for a change that the Forge would refuse.
    const rules = mandate.scope.write && !discard ? run.rules.readAtStart(remoteState) : null
    rules?.catch(() => {})
    // An agent that has only read or planned so far has not been told the conventions.
    const hasWritten = mandates.some(
      ({ id, scope }) => scope.write && id <= (checkpoint?.savedBy.mandateId ?? 0),
    )
    const isNew = mandate.scope.write && !(checkpoint?.log.length && hasWritten)
    const siblings = siblingNotes(run)
    siblings.catch(() => {})
    const conventions = () => conventionNotes(run, runDir.mirror, remoteState, rules)
    const early = isNew ? conventions() : null
    const [build, remembered] = await Promise.all([
      makeBuildContext(run, runDir, remoteState),
      listNotes(run.store, [ticket.repository]),
    ])
    // DSH reads its log while the worktree is being made. No message is sent until both are done.
    const opening = openSession(run, runDir.agent, checkpoint, {
      ...describeMandates(run, mandates, build.setup, build.base.branch, remembered),
      tools: mcpTools.then((offered) => [...tools.all, ...offered]),
      env: build.setup.variables,
      addRefs: () => clock.free(async () => (await ready.promise).workspace.addAllRefs()),
      install: () => clock.free(async () => (await ready.promise).workspace.dependencies.install()),
    })
    opening.catch(() => {})
    const [{ workspace, notes }] = await Promise.all([
      openWorkspace(run, runDir, { remoteState, build, checkpoint, discard }),
      recordEnvironment(run, environmentOf(build.setup)),
    ])
    cleanup.defer(async () => {
      await runDir.stopAgent()
      await workspace.dependencies.close().catch(warn('could not keep installed files'))
    })
    // A change will need the dependencies, so they are installed while the model thinks.
    if (mandate.scope.write) {
      void run.foreground.run(() => workspace.dependencies.install())
      void workspace.dependencies.fillStandby()
    }
    await rules
    const opened = await opening
    const told = await (early ?? (mandate.scope.write && opened === 'lost' ? conventions() : []))
    const firstNotes = [
      ...(await briefAgent(run, workspace, opened, checkpoint)),
      ...told,
      ...(await siblings),
      ...notes,
    ]
    return { agent: await runDir.agent, workspace, opened, firstNotes }
  })

  // A Forge with `release` wants nothing kept between Runs.
  if (workspace.build.isUsualBase && !run.forge.release) {
    run.spares.request(workspace.build, run.foreground)
  }
  supervisor.start(agent, workspace, Boolean(checkpoint?.worktree.bundle))
  const session = makeSession(run, agent, workspace, opened === 'resumed' ? checkpoint : null)
  ready.resolve(session)

  try {
    const result = choice && (await applyChoice(session, choice))
    const tasks = result?.kind === 'needs-agent' ? [result.task] : []
    // A new session goes on to the conversation, because no later Run would brief it.
    if (result && result.kind !== 'needs-agent' && opened === 'resumed') return result
    return await runConversation(session, supervisor, [...firstNotes, ...notes, ...tasks])
  } catch (error) {
    await agent.cancel(describeError(error))
    // Otherwise the provider would go on writing while the checkpoint is saved.
    runDir.gateway.abortCalls()
    await tools.settled()
    // The log says that a tool failed. If its commit went through, the agent would repeat the call.
    if (error instanceof OutageError && error.mayHaveCommitted) throw error
    // Otherwise each try during an outage would add its notes to the history.
    const hasNews =
      opened !== 'resumed' || workspace.rebuilt || session.delivered > ticket.inboxRead
    const saving =
      model.outages.isFruitless() && !hasNews
        ? run.store.transaction((tx) => confirmCheckpoint(tx, run.lease))
        : checkpointAfterAbort(session)
    await saving.catch(warn('could not checkpoint'))
    throw error
  }
}

async function recordEnvironment({ store, lease, ticket }: Run, environment: Environment) {
  if (isDeepStrictEqual(environment, ticket.environment)) return
  await store.transaction((tx) => saveEnvironment(tx, lease, environment))
}
