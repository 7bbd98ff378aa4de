import type { Answer } from '@remit/api'
import { useInfiniteQuery } from '@tanstack/react-query'
import { ChevronDown, ChevronRight, ScrollText, Undo2 } from 'lucide-react'
import { useState } from 'react'
import { useSession } from '../access/session.ts'
import { Badge } from '../controls/badge.tsx'
import { Button } from '../controls/button.tsx'
import { Empty } from '../controls/empty.tsx'
import { PagedList } from '../controls/paged-list.tsx'
import { api } from '../server/api.ts'
import { pages } from '../server/pages.ts'
import { useAction } from '../server/use-action.ts'
import { Ago } from '../text/ago.tsx'
import { useWords } from '../words/use-words.ts'
import { PolicyDiff } from './policy-diff.tsx'

type Applied = Answer<'GET /policy/history'>[number]

export function History({ currentVersion }: { currentVersion: number }) {
  const words = useWords().policy
  const { isAdmin } = useSession()
  const [shown, show] = useState<number | null>(currentVersion)
  const history = useInfiniteQuery(
    pages(
      ['policy', 'history'],
      ({ version }: Applied) => version,
      (query) => api('GET /policy/history', { query }),
    ),
  )
  const restore = useAction(async (id: number) => {
    const { version } = await api('POST /policy/history/:id/restore', {
      params: { id },
      body: { basedOn: currentVersion },
    })
    show(version)
    return words.saved(version)
  })
  return (
    <PagedList query={history} empty={<Empty icon={ScrollText} {...words.empty} />}>
      {({ version, yaml, appliedBy, appliedAt }, index, all) => (
        <li key={version} className="stack tight" data-row tabIndex={-1}>
          <div className="cluster">
            <Button
              look="quiet"
              icon={shown === version ? ChevronDown : ChevronRight}
              aria-expanded={shown === version}
              onClick={() => show(shown === version ? null : version)}
            >
              {words.version(version)}
            </Button>
            <p className="facts grow">
              <span>{appliedBy}</span>
              <Ago at={appliedAt} />
            </p>
            {version === currentVersion ? (
              <Badge tone="green">{words.inForce}</Badge>
            ) : (
              isAdmin && (
                <Button
                  icon={Undo2}
                  busy={restore.isPending && restore.variables === version}
                  onClick={() => restore.mutate(version)}
                >
                  {words.restore}
                </Button>
              )
            )}
          </div>
          {shown === version && <PolicyDiff before={all[index + 1]?.yaml ?? ''} after={yaml} />}
        </li>
      )}
    </PagedList>
  )
}
