import type { UseInfiniteQueryResult } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { useWords } from '../words/use-words.ts'
import { Button } from './button.tsx'
import { Loaded } from './loaded.tsx'

interface Props<Row> {
  query: UseInfiniteQueryResult<Row[]>
  empty: ReactNode
  /** Renders an `li` with a key. */
  children: (row: Row, index: number, rows: Row[]) => ReactNode
}

export function PagedList<Row>({ query, empty, children }: Props<Row>) {
  const words = useWords()
  return (
    <Loaded query={query}>
      {(rows) =>
        rows.length === 0 ? (
          empty
        ) : (
          <div className="stack">
            <ul className="card rows">{rows.map(children)}</ul>
            {query.hasNextPage && (
              <Button busy={query.isFetchingNextPage} onClick={() => void query.fetchNextPage()}>
                {words.older}
              </Button>
            )}
          </div>
        )
      }
    </Loaded>
  )
}
