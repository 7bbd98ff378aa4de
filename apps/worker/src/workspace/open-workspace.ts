import { isDeepStrictEqual } from 'node:util'
import { code, codeBlock, type Gap } from '@remit/core'
import { lastDelivered } from '@remit/core/store'
import { preparationOf, prepareForAgent } from '../prepare/prepare.ts'
import { ownMessage } from '../runs/messages.ts'
import type { Run } from '../runs/run.ts'
import type { AgentSlot } from '../slots/agent-slot.ts'
import type { Slot } from '../slots/slots.ts'
import { parseBundle } from '../worktree/bundle.ts'
import { followRewrite } from '../worktree/follow-rewrite.ts'
import { hideCredentials } from '../worktree/hide-credentials.ts'
import { useInstructionsOf } from '../worktree/use-instructions-of.ts'
import {
  catchUp,
  restoreWorktree,
  updateTracking,
  type SavedWorktree,
} from '../worktree/worktree.ts'
import { checkOut } from './check-out.ts'
import { fetchSaved } from './fetch-saved.ts'
import type { Failure } from './run-command.ts'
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

/**
 * Fills the slot, prepares it and hides its credential files, whose paths are `hidden`. `notes` are
 * what the agent should know of all that.
 */
export async function openWorkspace(
  run: Run,
  slot: AgentSlot,
  saved: SavedWorktree | undefined,
): Promise<{ workspace: Workspace; notes: string[]; hidden: string[] }> {
  const { store, ticket, repository, signal } = run
  const { mirror, offline } = slot

  const [survey, delivered] = await Promise.all([
    surveyRemote(run, mirror, run.glance),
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
      const before = workspace.survey
      const now = await surveyRemote(run, mirror)
      workspace.survey = now
      const task = await keepUp(now)
      // A task names `origin/BRANCH`, which the agent may have moved.
      if (task || !isDeepStrictEqual(now.tips, before.tips)) await updateTracking(offline, now.tips)
      return task
    },
  }

  const notes: string[] = []
  const { destination, start, tips, askedOn, defaultBranch } = survey
  const { branch, baseBranch, detour } = destination
  const isFork = askedOn?.headBranch === null
  const isAtStart = saved && isJust(saved, start) && (tips[branch] ?? start) === start && !isFork
  const toRestore = isAtStart ? undefined : saved
  const staysAsItIs = !toRestore && !isFork
  const done = await checkOut(slot, survey, staysAsItIs, signal)
  workspace.gaps = done.gaps
  if (tips[branch]) seen.add(tips[branch])
  if (toRestore && (await fetchSaved(run, mirror, toRestore.needs))) {
    await restoreWorktree(offline, toRestore)
    // A fork's new commits are taken in where that is easy. Nothing of ours has to wait for them.
    if (detour === 'fork' && !tips[branch]) await keepUp(survey, start)
    const task = await keepUp(survey)
    if (task) notes.push(task)
  } else if (toRestore) {
    workspace.rebuilt = true
    notes.push(ownMessage('rebuilt'))
  }

  // Whoever can open a pull request from a fork must not get to instruct the agent.
  const trusted = tips[baseBranch] ?? tips[defaultBranch]
  if (isFork && trusted) await useInstructionsOf(offline, trusted)

  const keep = staysAsItIs && start === tips[defaultBranch]
  const failure = !done.isPrepared && (await prepareForAgent(preparationOf(run), slot, { keep }))
  if (failure) {
    const values = { command: code(failure.command), output: codeBlock(failure.output) }
    notes.push(ownMessage('prepare-failed', values))
  }
  const hidden = done.mayHoldCredentials
    ? await hideCredentials(offline, start, repository.reveal)
    : []
  return { workspace, notes, hidden }
}

/** Whether what was saved is this commit, with no change on top. */
const isJust = ({ head, bundle }: SavedWorktree, commit: string) =>
  head === commit && (!bundle || parseBundle(bundle)?.tip === commit)
