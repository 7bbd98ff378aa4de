import type { Answer, Call } from './call.ts'

const DEFAULT_PAGE_SIZE = 30
const MAX_PAGE_SIZE = 100

/** One page of the items, with the `Link` header that leads to the others. */
export function page<T>({ url, query }: Call, items: T[], render: (item: T) => unknown): Answer {
  const size = Math.min(Number(query.per_page) || DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)
  const current = Number(query.page) || 1
  const last = Math.ceil(items.length / size)
  const link = Object.entries({
    ...(current > 1 && { prev: current - 1, first: 1 }),
    ...(current < last && { next: current + 1, last }),
  }).map(([relation, number]) => {
    const target = new URL(url)
    target.searchParams.set('page', String(number))
    return `<${target.href}>; rel="${relation}"`
  })
  return {
    headers: link.length > 0 ? { link: link.join(', ') } : {},
    body: items.slice((current - 1) * size, current * size).map(render),
  }
}

/** Applies `since`, `sort` and `direction`. */
export function byTime<T extends { id: number; createdAt: string; updatedAt: string }>(
  { query }: Call,
  items: T[],
  defaultDirection: 'asc' | 'desc' = 'asc',
): T[] {
  const sinceMs = query.since ? Date.parse(query.since) : 0
  const key = query.sort === 'updated' ? 'updatedAt' : 'createdAt'
  const sorted = items
    .filter((item) => Date.parse(item.updatedAt) >= sinceMs)
    .toSorted((a, b) => a[key].localeCompare(b[key]) || a.id - b.id)
  return (query.direction ?? defaultDirection) === 'asc' ? sorted : sorted.toReversed()
}

/** Applies `state`, which is `open` by default. */
export function byState<T extends { closedAt: string | null }>({ query }: Call, items: T[]): T[] {
  const { state = 'open' } = query
  return items.filter((item) => state === 'all' || state === (item.closedAt ? 'closed' : 'open'))
}
