import { z } from 'zod'
import type { Parameters } from './connect.ts'
import type { Api } from './make-api.ts'

/** Reads a list that GitHub serves oldest first from its end, one page at a time as needed. */
export async function* newestFirst<Item>(
  api: Api,
  repository: string,
  route: string,
  parameters: Parameters,
  item: z.ZodType<Item>,
): AsyncGenerator<Item> {
  const read = (page: number) =>
    api.request(repository, route, { ...parameters, per_page: 100, page })
  const first = await read(1)
  for (let page = first.lastPage ?? 1; page >= 1; page--) {
    const { data } = page === 1 ? first : await read(page)
    yield* z.array(item).parse(data).toReversed()
  }
}
