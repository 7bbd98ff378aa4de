import { code, codeBlock } from '@remit/core'
import { ownMessage } from '../runs/messages.ts'
import { patiently } from '../runs/patiently.ts'
import type { Run } from '../runs/run.ts'
import type { Slot } from '../slots/slots.ts'
import {
  catchUp,
  createWorktree,
  restoreWorktree,
  updateTracking,
  withoutTraces,
  type SavedWorktree,
} from '../worktree/worktree.ts'
import { runCommand } from './run-command.ts'
import { surveyRemote, type Survey } from './survey-remote.ts'

/** A Ticket's worktree, and what is known of its remote. */
export interface Workspace {
  slot: Slot
  survey: Survey
  /** Commits that the remote has, and that bundles therefore leave out. */
  known(): string[]
  /** Looks at the remote again. False if the branch has commits that only a merge can bring in. */
  refresh(): Promise<boolean>
}

/** Fills an empty slot and runs `prepare` there. `notes` are what the agent should know of that. */
export async function openWorkspace(
  run: Run,
  slot: Slot,
  saved: SavedWorktree | undefined,
): Promise<{ workspace: Workspace; notes: string[] }> {
  const { forge, ticket, repository, signal } = run
  const { mirror, offline } = slot

  async function keepUp({ tips, destination }: Survey) {
    const tip = tips[destination.branch]
    return !tip || (await catchUp(offline, tip)) !== 'diverged'
  }
  const workspace: Workspace = {
    slot,
    survey: await surveyRemote(run, mirror),
    known() {
      // On a branch that never got its pull request, work is pushed and yet not published.
      const { start, tips, destination } = workspace.survey
      const { [destination.branch]: _, ...others } = tips
      return [start, ...Object.values(others)]
    },
    async refresh() {
      workspace.survey = await surveyRemote(run, mirror)
      await updateTracking(offline, workspace.survey.tips)
      return keepUp(workspace.survey)
    },
  }

  const notes: string[] = []
  const { destination, start, committer, tips } = workspace.survey
  const { branch } = destination
  await createWorktree(offline, { branch, commit: start, committer, tracking: tips }, signal)
  if (saved) {
    const fetchNeeds = async () =>
      mirror.fetchCommits(await forge.remote(ticket.repository), saved.needs, signal)
    await patiently(fetchNeeds, signal)
    await restoreWorktree(offline, saved)
    if (!(await keepUp(workspace.survey))) notes.push(ownMessage('behind', { branch }))
  }

  const { prepare } = repository
  if (prepare) {
    const failure = await withoutTraces(offline, () => runCommand(run, slot, prepare, signal))
    if (failure) {
      const values = { command: code(failure.command), output: codeBlock(failure.output) }
      notes.push(ownMessage('prepare-failed', values))
    }
  }
  return { workspace, notes }
}
