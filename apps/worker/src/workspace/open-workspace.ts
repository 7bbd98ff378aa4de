import { code, codeBlock, type Gap } from '@remit/core'
import { lastDelivered } from '@remit/core/store'
import { ownMessage } from '../runs/messages.ts'
import type { Run } from '../runs/run.ts'
import type { Slot } from '../slots/slots.ts'
import { followRewrite } from '../worktree/follow-rewrite.ts'
import { useInstructionsOf } from '../worktree/use-instructions-of.ts'
import {
  catchUp,
  createWorktree,
  restoreWorktree,
  updateTracking,
  withoutTraces,
  type SavedWorktree,
} from '../worktree/worktree.ts'
import { fetchSaved } from './fetch-saved.ts'
import { findGaps } from './find-gaps.ts'
import { runCommand, type Failure } from './run-command.ts'
import { surveyRemote, type Survey } from './survey-remote.ts'

/** A Ticket's worktree, and what is known of its remote. */
export interface Workspace {
  slot: Slot
  survey: Survey
  gaps: Gap[]
  /** The saved worktree could not be restored, and this one began at the branch's head. */
  rebuilt: boolean
  /** What `verify` found on a base, so that a second submission need not wait for it again. */
  baseFailures: Map<string, Failure[]>
  /** Commits that the remote has, and that bundles therefore leave out. */
  known(): string[]
  /** Looks at the remote again. Returns what the agent must do, if it cannot simply be followed. */
  refresh(): Promise<string | null>
}

/** Fills an empty slot and runs `prepare` there. `notes` are what the agent should know of that. */
export async function openWorkspace(
  run: Run,
  slot: Slot,
  saved: SavedWorktree | undefined,
): Promise<{ workspace: Workspace; notes: string[] }> {
  const { store, ticket, repository, signal } = run
  const { mirror, offline } = slot

  const [survey, delivered] = await Promise.all([
    surveyRemote(run, mirror),
    lastDelivered(store, ticket.id),
  ])
  /** Commits that the remote is known to have had. */
  const seen = new Set([...(saved?.needs ?? []), ...(delivered ? [delivered.commit] : [])])

  async function keepUp({ tips, start, destination: { branch } }: Survey, tip = tips[branch]) {
    if (!tip) return null
    const published = [start, ...Object.values(tips)]
    const dropped = await followRewrite(offline, { tip, seen, published })
    seen.add(tip)
    if (dropped) return ownMessage('rewritten', { branch, tip, dropped })
    return (await catchUp(offline, tip)) === 'diverged' ? ownMessage('behind', { branch }) : null
  }
  const workspace: Workspace = {
    slot,
    survey,
    gaps: [],
    rebuilt: false,
    baseFailures: new Map(),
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
  const { destination, start, committer, tips, askedOn } = survey
  const { branch, baseBranch, detour } = destination
  const [gaps] = await Promise.all([
    findGaps(mirror, start),
    createWorktree(offline, { branch, commit: start, committer, tracking: tips }, signal),
  ])
  workspace.gaps = gaps
  if (tips[branch]) seen.add(tips[branch])
  if (saved && (await fetchSaved(run, mirror, saved.needs))) {
    await restoreWorktree(offline, saved)
    // A fork's new commits are taken in where that is easy. Nothing of ours has to wait for them.
    if (detour === 'fork' && !tips[branch]) await keepUp(survey, start)
    const task = await keepUp(survey)
    if (task) notes.push(task)
  } else if (saved) {
    workspace.rebuilt = true
    notes.push(ownMessage('rebuilt'))
  }

  // Whoever can open a pull request from a fork must not get to instruct the agent.
  const trusted = tips[baseBranch] ?? tips[survey.defaultBranch]
  if (askedOn?.headBranch === null && trusted) await useInstructionsOf(offline, trusted)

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
