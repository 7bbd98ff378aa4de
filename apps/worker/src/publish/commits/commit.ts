// Commits the agent's work as the repository wants it: with a body, trailers, and its hooks run.
import { isDeepStrictEqual } from 'node:util'
import {
  code,
  codeBlock,
  identityOn,
  type CommitRules,
  type GitIdentity,
  type HookFailure,
} from '@remit/core'
import { firstActor, type Db } from '@remit/store'
import { renderPrompt } from '../../agent/agent.ts'
import type { Work } from '../../git/formats.ts'
import { holdImport, MalformedError, withImport } from '../../git/host/scratch.ts'
import { adoptCommits, uncommit } from '../../git/sandboxed/amend.ts'
import { bundleWork } from '../../git/sandboxed/changes.ts'
import { WorktreeError } from '../../git/sandboxed/script.ts'
import { retryTransient } from '../../waiting.ts'
import { detectHooks } from '../../workspace/detect/hooks.ts'
import type { BuildContext } from '../../workspace/install.ts'
import type { InstallCache } from '../../workspace/install-cache.ts'
import type { Workspace } from '../../workspace/workspace.ts'
import { runHooks } from './hooks.ts'
import { completeMessage, toBody } from './message.ts'
import {
  formatCommit,
  formatIdentity,
  readNewCommits,
  rewriteCommits,
  writeCommit,
  type NewCommit,
} from './rewrite.ts'

export interface CommitContext {
  store: Db
  installs: InstallCache
  clock: { free<T>(work: () => Promise<T>): Promise<T> }
  /** Null where the Forge has none, or nothing is published. */
  rules: Promise<CommitRules | null>
  /** Says whether a hook's failure goes back to the agent. Otherwise people are told of it. */
  sendsBack(): boolean
  /** Keeps the work imported for the rest of the submission. */
  held: AsyncDisposableStack
}

export interface Committed {
  work: Work
  /** Set if the repository has hooks. */
  hooks?: { failure?: HookFailure }
}

interface Words {
  subject: string
  /** What this submission changes, and what the whole pull request does. Both are Markdown. */
  summary: string
  whole: { title: string; description: string }
  /** Makes a message harmless on the Forge. */
  sanitize: (message: string) => string
}

/**
 * Commits what is uncommitted, and gives each commit that was made in the worktree its final message
 * and files. Null if there is nothing to publish. Throws a `WorktreeError` for the agent to act on.
 */
export async function commitWork(
  context: CommitContext,
  build: BuildContext,
  workspace: Workspace,
  { subject, summary, whole, sanitize }: Words,
): Promise<Committed | null> {
  const { mirror, offline } = workspace.runDir
  const { committer: remit, tips } = workspace.remoteState
  const published = Object.values(tips)
  const trailers = await trailersFor(context.store, build, workspace)
  const partOf = toBody(`Part of: ${whole.title}`, subject)
  const ofWhole = subject === whole.title ? toBody(whole.description, subject) : partOf
  const body = sanitize(toBody(summary, subject) || ofWhole)
  const message = completeMessage(sanitize(subject), { body, trailers, keepsSignOffs: true })
  const made = await bundleWork(offline, {
    message: completeMessage(message, { trailers, keepsSignOffs: false }),
    published: workspace.publishedCommits(),
  })
  if (!made) return null
  context.held.use(holdImport(mirror, made))

  const { commits, found } = await withImport(mirror, made, async (imported) => {
    const { hooks: dir } = build.repository
    // As in git, the hooks are those of the files that are being committed.
    const find = async () => (dir === null ? null : detectHooks(await imported.files(), dir))
    const [commits, found] = await Promise.all([
      readNewCommits(imported, mirror, published),
      find(),
    ])
    return { commits, found }
  }).catch(unlessMalformed)
  const own = commits.filter(({ isFromRemote }) => !isFromRemote)
  const tip = own.find(({ id }) => id === made.commit)
  if (!tip || own.some(({ parents }) => parents.length === 0)) return { work: made }

  const messages = new Map(
    own.map((commit) => {
      const isOthers = isPicked(commit, remit)
      const missing = isOthers ? undefined : commit === tip ? body : sanitize(partOf)
      const additions = { body: missing, trailers, keepsSignOffs: isOthers }
      return [commit.id, completeMessage(commit.message, additions)]
    }),
  )
  const bases = [...new Set(own.flatMap(({ parents }) => parents))].filter(
    (id) => !messages.has(id),
  )
  const hooked =
    found &&
    (await context.clock.free(() =>
      runHooks(build, context.installs, workspace, { hooks: found, work: made, bases, messages }),
    ))
  const formatted = hooked?.work ?? made
  const finalMessage = ({ id }: NewCommit) => (hooked?.messages ?? messages).get(id) ?? ''

  const rules = await context.rules
  const broken = own
    .map((it) => rules?.brokenBy({ message: finalMessage(it), isMerge: it.parents.length > 1 }))
    .find(Boolean)
  const failure = hooked?.failure
  if (broken || (failure?.hasRun && context.sendsBack())) {
    // Otherwise the next submission's title could not replace this commit's.
    if (subjectOf(tip.message) === subjectOf(message)) await uncommit(offline, tip.id)
    throw new WorktreeError(explain(broken, failure))
  }

  function finalForm(commit: NewCommit) {
    if (commit.isFromRemote) return commit
    const author = isPicked(commit, remit) ? commit.author : { ...commit.author, ...remit }
    const committer = { ...commit.committer, ...remit }
    return { ...commit, author, committer, message: finalMessage(commit) }
  }
  const hooks = hooked ? { failure } : undefined
  const isFinal = own.every((commit) => isDeepStrictEqual(commit, finalForm(commit)))
  if (isFinal && formatted === made) return { work: made, hooks }

  const work = await withImport(mirror, formatted, async (imported) => {
    const { stdout } = await imported.git(['rev-parse', `${imported.commit}^{tree}`])
    const tree = stdout.toString().trim()
    async function replace(commit: NewCommit, hasNewParents: boolean) {
      const final = { ...finalForm(commit), tree: commit.id === made?.commit ? tree : commit.tree }
      if (!hasNewParents && isDeepStrictEqual(final, commit)) return commit.id
      return writeCommit(imported, formatCommit(final))
    }
    return rewriteCommits(imported, { ...formatted, commit: made.commit }, commits, replace)
  })
  context.held.use(holdImport(mirror, work))
  await adoptCommits(offline, made.commit, work)
  return { work: { commit: work.commit, bundle: work.bundle }, hooks }
}

const subjectOf = (message: string) => message.split('\n', 1).join('')

/** The check refuses such commits, and says why. */
function unlessMalformed(error: unknown) {
  if (error instanceof MalformedError) return { commits: [], found: null }
  throw error
}

/** Somebody else's commit that was cherry-picked or rebased. It keeps its author and their words. */
const isPicked = ({ author, committer }: NewCommit, remit: GitIdentity) =>
  author.email !== remit.email && author.email !== committer.email

function explain(broken: string | undefined, failure: HookFailure | undefined): string {
  if (broken || !failure) return renderPrompt('rule-broken', { rule: broken ?? '' })
  const { hook, command, output } = failure
  return renderPrompt('hook-failed', { hook, command: code(command), output: codeBlock(output) })
}

/**
 * Credit goes to the requester's account on the Forge. Somebody with none is named only where the
 * team alone can read it, and a Rule is nobody.
 */
async function trailersFor(db: Db, build: BuildContext, { remoteState }: Workspace) {
  const { forge, name, policy, repository, signal } = build
  const { houseRules } = forge
  const signOff = repository.signOff
    ? [`Signed-off-by: ${formatIdentity(remoteState.committer)}`]
    : []
  if (!houseRules || !repository.creditRequester) return signOff
  const actor = await firstActor(db, build.ticketId)
  const account = identityOn(policy, actor, forge.name)
  const person =
    account && (await retryTransient(() => houseRules.identityOf(name, account), signal))
  if (person) {
    const isSelf = person.email === remoteState.committer.email
    return isSelf ? signOff : [`Co-authored-by: ${formatIdentity(person)}`, ...signOff]
  }
  const plainName = actor.sender.name.replaceAll(/[^\p{L}\p{N}._]+/gu, ' ').trim()
  const isNamed = remoteState.isPrivate && actor.rule === undefined && plainName
  return isNamed ? [`Requested-by: ${plainName}`, ...signOff] : signOff
}
