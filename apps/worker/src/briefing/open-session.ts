import { codeBlock, describeError } from '@remit/core'
import { fenceAction, inboxAfter, lastDelivered, tell } from '@remit/core/store'
import type { Agent, Session } from '../agent/agent.ts'
import { defuse, inputMessage, ownMessage } from '../runs/messages.ts'
import type { Run } from '../runs/run.ts'
import type { Workspace } from '../workspace/open-workspace.ts'
import { brief } from './brief.ts'

const MAX_RECALLED_INPUTS = 10
const MAX_RECALLED_CHARS = 30_000

/**
 * Resumes the Ticket's session, or begins one, and returns what its agent must be told first. If
 * the session or the worktree could not be brought back, people are told too.
 */
export async function openSession(
  run: Run,
  agent: Agent,
  workspace: Workspace,
  session: Session,
): Promise<string[]> {
  const { store, lease, ticket, log, secrets } = run
  if (!session.log) return (await Promise.all([brief(run, workspace), agent.open(session)]))[0]

  const notes = await agent.open(session).then(
    () => [],
    async (error: unknown) => {
      const fields = { ticket: ticket.id, error: secrets.mask(describeError(error)) }
      log.warn(fields, 'a session could not be resumed')
      await agent.open({ ...session, log: undefined })
      return [await recall(run), ...(await brief(run, workspace))]
    },
  )
  if (notes.length > 0 || workspace.rebuilt) {
    const place = (await inboxAfter(store, ticket.id, ticket.inboxRead))[0]?.place ?? ticket.origin
    await store.transaction(async (tx) =>
      tell(tx, await fenceAction(tx, lease), [place], { type: 'remark', remark: 'started-afresh' }),
    )
  }
  return notes
}

/** The request, the latest of what followed it, and the agent's last account of its work. */
async function recall({ store, ticket }: Run): Promise<string> {
  const [entries, delivered] = await Promise.all([
    inboxAfter(store, ticket.id, 0),
    lastDelivered(store, ticket.id),
  ])
  const read = entries
    .slice(0, ticket.inboxRead)
    .filter(({ position }) => position === 1 || position > ticket.inboxRead - MAX_RECALLED_INPUTS)
  const history = read.map((entry) =>
    inputMessage(entry).text.slice(-MAX_RECALLED_CHARS).toWellFormed(),
  )
  return ownMessage('afresh', {
    history: history.join('\n\n'),
    summary: codeBlock(defuse(delivered?.summary ?? 'None.')),
  })
}
