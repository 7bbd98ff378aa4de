import { inboxAfter } from '@remit/core/store'
import { findQuotation } from '../check/find-quotation.ts'
import { withImport } from '../check/with-import.ts'
import { commitId } from '../mirror/names.ts'
import type { Session } from '../runs/session.ts'
import type { Work } from '../worktree/bundle.ts'

/** What the Ticket was told in private Places, less Remit's own words there. */
async function privateWords({ run }: Session): Promise<string[]> {
  const entries = await inboxAfter(run.store, run.ticket.id, 0)
  return entries.flatMap(({ place, input }) => {
    if (!place.private || !('text' in input)) return []
    const around = 'context' in input ? input.context.messages : []
    return [input, ...around.filter(({ standing }) => standing !== 'self')].map(({ text }) => text)
  })
}

/** A passage from a private Place that these texts would publish, if there is one. */
export const quotedIn = async (session: Session, texts: string[]) =>
  findQuotation(texts, await privateWords(session))

/** The same for the messages of commits that have passed the check. */
export async function quotedInCommits(session: Session, work: Work): Promise<string | null> {
  const originals = await privateWords(session)
  if (originals.length === 0) return null
  const { slot, survey } = session.workspace
  const published = Object.values(survey.tips).map((tip) => `^${commitId(tip)}`)
  const { stdout } = await withImport(slot.mirror, work, ({ git, commit }) =>
    git(['rev-list', '--no-commit-header', '--format=%B', '--stdin'], {
      input: [commit, ...published, ''].join('\n'),
    }),
  )
  return findQuotation([stdout.toString()], originals)
}
