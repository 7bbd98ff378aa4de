import { infiniteQueryOptions, type InfiniteData, type QueryKey } from '@tanstack/react-query'

const PAGE_ROWS = 50

/** A list that is fetched a page at a time, each from where the last one ended. */
export const pages = <Row, Cursor>(
  queryKey: QueryKey,
  cursorOf: (row: Row) => Cursor,
  fetchPage: (page: { limit: number; before: Cursor | undefined }) => Promise<Row[]>,
) =>
  infiniteQueryOptions<Row[], Error, Row[], QueryKey, { before: Cursor | undefined }>({
    queryKey,
    initialPageParam: { before: undefined },
    queryFn: ({ pageParam }) => fetchPage({ limit: PAGE_ROWS, ...pageParam }),
    getNextPageParam(rows) {
      const last = rows[PAGE_ROWS - 1]
      return last === undefined ? null : { before: cursorOf(last) }
    },
    select: flatten,
  })

const flatten = <Row>(data: InfiniteData<Row[]>) => data.pages.flat()
