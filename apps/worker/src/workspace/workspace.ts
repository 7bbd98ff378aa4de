// Opens a Ticket's worktree for a Run, and keeps it in step with the remote.
import { isDeepStrictEqual } from 'node:util'
import { isUpload, renderMissing, renderUnsaved, type MissingContent } from '@remit/core'
import { lastDelivered, type Checkpoint } from '@remit/store'
import { renderPrompt } from '../agent/agent.ts'
import { parseBundle } from '../git/formats.ts'
import { differIn, fetchAllRefs } from '../git/host/mirror.ts'
import { credentialPathspecs, hideCredentials } from '../git/sandboxed/credentials.ts'
import { useInstructionsOf } from '../git/sandboxed/instructions.ts'
import { restoreLocalState } from '../git/sandboxed/local-state.ts'
import { addRemoteRefs } from '../git/sandboxed/remote-refs.ts'
import {
  makeSaver,
  restoreWorktree,
  saveWorktree,
  type Saved,
  type SavedWorktree,
} from '../git/sandboxed/save.ts'
import { WorktreeError } from '../git/sandboxed/script.ts'
import { discardChange } from '../git/sandboxed/set-aside.ts'
import {
  catchUp,
  createWorktree,
  emptyRunDir,
  followRewrite,
  takeOverWorktree,
  updateTracking,
} from '../git/sandboxed/worktree.ts'
import type { AgentRunDir } from './agent-run-dir.ts'
import { usualBase } from './build-context.ts'
import { openDependencies, type Dependencies, type DependencyContext } from './dependencies.ts'
import { addExternalFiles, type BuildContext, type Revision } from './install.ts'
import { fetchSaved, rereadRemoteState, type RemoteContext, type RemoteState } from './remote.ts'
import type { RunDir } from './run-dirs.ts'

/** A Ticket's worktree, and what is known of its remote. */
export interface Workspace {
  runDir: AgentRunDir
  remoteState: RemoteState
  build: BuildContext
  dependencies: Dependencies
  /** The submodules, LFS files and git dependencies that could not be fetched. */
  gaps: MissingContent[]
  /** The credential files that were replaced with a notice. The notice must never be published. */
  hidden: string[]
  /** The saved worktree could not be restored, or not all of it. */
  rebuilt: boolean
  /** Commits that the remote has, and that bundles therefore leave out. */
  publishedCommits(): string[]
  /** Saves as much of the agent's work as it can, and names the rest. One call at a time. */
  save(): Promise<Saved>
  /** Makes all the remote's branches and tags readable. Returns a note for the agent if it cannot. */
  addAllRefs(): Promise<string | null>
  /**
   * Follows the remote. Returns a note for the agent if that takes a merge or a rebase. `isCurrent`
   * says that the last call returned none, and that the agent has done nothing since. With `mayLag`,
   * it is quicker, but can miss a recent push.
   */
  refresh(options?: { isCurrent?: boolean; mayLag?: boolean }): Promise<string | null>
}

/** Whether anybody can read what is pushed to its repository. */
export const isPublic = ({ remoteState, build }: Workspace) =>
  !remoteState.isPrivate && !isUpload(build.name)

interface Opening {
  remoteState: RemoteState
  build: BuildContext
  checkpoint: Checkpoint | null
  /** A person has discarded the checkpoint's unpublished change. */
  discard: boolean
}

/** Checks the Ticket's work out, and hides credential files. `notes` are for the agent. */
export async function openWorkspace(
  context: RemoteContext & DependencyContext,
  runDir: AgentRunDir,
  opening: Opening,
): Promise<{ workspace: Workspace; notes: string[] }> {
  const { remoteState, build, discard } = opening
  const { store, ticket, warn, signal } = context
  const { mirror, offline, spare } = runDir
  const { destination, start, tips, askedOn, committer, url } = remoteState
  const { branch } = destination
  const checkpoint = discard ? null : opening.checkpoint
  const isOnFork = askedOn?.headBranch === null
  const checkout = { branch, commit: start, committer, url, tracking: tips }

  const delivered = await lastDelivered(store, ticket.id)
  /** Commits that the remote is known to have had. */
  const seen = new Set(checkpoint?.worktree.needs)
  for (const commit of [delivered?.commit, tips[branch]]) if (commit) seen.add(commit)
  const usesSpare =
    spare?.branch === usualBase(build.repository, remoteState) &&
    isDeepStrictEqual(spare.committer, committer)
  if (spare && !usesSpare) await emptyRunDir(offline)
  const { reveal } = build.repository
  let [hasSubmodulesOrLfs, mayHoldCredentials] = usesSpare
    ? await Promise.all([
        takeOverWorktree(offline, spare, checkout, signal),
        spare.mayHoldCredentials ||
          differIn(mirror, [spare.commit, start], credentialPathspecs(reveal)),
      ])
    : [await createWorktree(offline, checkout, signal), true]

  /** Brings in what others have pushed. Returns a note if the agent has to do that. */
  async function follow({ tips, start, destination: { branch } }: RemoteState, tip = tips[branch]) {
    if (!tip) return null
    const published = [start, ...Object.values(tips)]
    const dropped = await followRewrite(offline, { tip, seen, published })
    seen.add(tip)
    if (dropped) return renderPrompt('rewritten', { branch, tip, dropped })
    const result = await catchUp(offline, tip)
    hasSubmodulesOrLfs ||= result === 'fast-forwarded'
    return result === 'diverged' ? renderPrompt('behind', { branch }) : null
  }

  const notes: string[] = []
  const unsaved = [...(checkpoint?.unsaved ?? [])]
  const saved = workToRestore(opening, isOnFork)
  const restoring = saved && (await restore(context, runDir, saved))
  let restored: SavedWorktree | undefined
  if (restoring) {
    hasSubmodulesOrLfs = discard
      ? await discardChange(offline, branch, start)
      : restoring.hasSubmodulesOrLfs
    if (restoring.lostLocalState) unsaved.push({ cause: 'local-state' })
    // A fork's new commits come in only by a fast-forward. The agent is not asked to merge them.
    if (destination.detour === 'fork' && !tips[branch]) await follow(remoteState, start)
    const note = await follow(remoteState)
    if (note) notes.push(note)
    const published = [start, ...Object.values(tips)]
    restored = (await saveWorktree(offline, { branch, published })).worktree
  } else if (saved) notes.push(renderPrompt('rebuilt'))
  if (unsaved.length > 0)
    notes.push(renderPrompt('unsaved', { unsaved: renderUnsaved(unsaved, 'en') }))

  const addFiles = (current: BuildContext) =>
    addExternalFiles(current, runDir, hasSubmodulesOrLfs, { isOnFork })
  const gaps = await addFiles(build)
  if (gaps.length > 0) notes.push(renderPrompt('incomplete', { gaps: renderMissing(gaps, 'en') }))

  // Anyone can open a pull request from a fork, so its instruction files are not trusted.
  if (isOnFork) await useInstructionsOf(offline, build.base.commit)

  mayHoldCredentials ||= Boolean(saved) || isOnFork
  const hidden = mayHoldCredentials ? await hideCredentials(offline, start, reveal) : []

  const dependencies = await openDependencies(context, build, runDir, {
    start,
    revision: restored ? revisionOf(restored) : { commit: start },
    lastRunId: checkpoint?.runId,
    hidden,
  })
  if (checkpoint && !dependencies.hasLastRunsFiles) notes.push(renderPrompt('installs-gone'))

  const save = makeSaver(offline, { checkout, restored }, (error) =>
    warn('a worktree could not be saved whole', error),
  )
  const workspace: Workspace = {
    runDir,
    remoteState,
    build,
    dependencies,
    gaps,
    hidden,
    rebuilt: restoring ? restoring.lostLocalState : Boolean(saved),
    publishedCommits() {
      // A branch that never got its pull request is pushed, but not published.
      const { start, tips, destination } = workspace.remoteState
      const { [destination.branch]: _, ...others } = tips
      return [start, ...Object.values(others)]
    },
    save: () => save(workspace.publishedCommits()),
    async addAllRefs() {
      // An upload is one commit.
      if (!build.forge.pullRequests) return null
      try {
        const refs = await fetchAllRefs(mirror, await build.forge.remote(build.name), signal)
        await addRemoteRefs(offline, refs, reveal, signal)
        return null
      } catch (error) {
        if (!signal.aborted) warn('branches and tags could not be fetched', error)
        return 'Remit could not fetch the other branches and the tags.'
      }
    },
    async refresh(options) {
      const before = workspace.remoteState
      const now = await rereadRemoteState(context, mirror, before, options)
      workspace.remoteState = now
      const hasMoved = !isDeepStrictEqual(now.tips, before.tips)
      const note = options?.isCurrent && !hasMoved ? null : await follow(now)
      // A note names `origin/BRANCH`, which the agent may have moved.
      if (note || hasMoved) await updateTracking(offline, now.tips)
      const trusted = now.tips[build.base.branch] ?? build.trusted
      workspace.build = { ...build, trusted }
      if (hasMoved) workspace.gaps = await addFiles(workspace.build)
      return note
    },
  }
  return { workspace, notes }
}

/** Undefined if a fresh checkout already has all that was saved. */
function workToRestore({ remoteState, checkpoint, discard }: Opening, isOnFork: boolean) {
  const saved = checkpoint?.worktree
  // A discard keeps the stashes and other branches, whose bundle builds on the saved commits.
  if (!saved || saved.localState) return saved
  const { start, tips, destination } = remoteState
  const commits = [saved.head, revisionOf(saved).commit, tips[destination.branch] ?? start]
  const isAtStart = commits.every((commit) => commit === start) && !isOnFork
  return discard || isAtStart ? undefined : saved
}

/** Null if the remote no longer has the commits that the saved work builds on. */
async function restore(context: RemoteContext, { mirror, offline }: RunDir, saved: SavedWorktree) {
  if (!(await fetchSaved(context, mirror, saved.needs))) return null
  let hasSubmodulesOrLfs = await restoreWorktree(offline, saved)
  let lostLocalState = Boolean(saved.localState)
  const state = saved.localState && parseBundle(saved.localState)
  if (state && (await fetchSaved(context, mirror, state.needs))) {
    try {
      if (await restoreLocalState(offline, state)) hasSubmodulesOrLfs = true
      lostLocalState = false
    } catch (error) {
      if (!(error instanceof WorktreeError)) throw error
    }
  }
  return { hasSubmodulesOrLfs, lostLocalState }
}

/** The saved files, committed or not. */
const revisionOf = ({ head, bundle }: SavedWorktree): Revision => ({
  commit: (bundle && parseBundle(bundle)?.tip) ?? head,
  bundle,
})
