import Bottleneck from 'bottleneck'

// GitHub's secondary limits: 900 points a minute at 5 a write, and 80 pieces of new content.
const WRITES_PER_MINUTE = 180
const POSTS_PER_WRITE = 80 / WRITES_PER_MINUTE

const perMinute = (requests: number) =>
  new Bottleneck({
    reservoir: requests,
    reservoirRefreshAmount: requests,
    reservoirRefreshInterval: 60_000,
  })

/** Gives a function that resolves when a request may go. A read waits for nothing, not even a timer. */
export function paceWrites(writesPerMinute = WRITES_PER_MINUTE) {
  const writes = perMinute(writesPerMinute)
  const posts = perMinute(Math.ceil(writesPerMinute * POSTS_PER_WRITE))
  const turn = (limiter: Bottleneck) => limiter.schedule(async () => {})
  return async (route: string, query: unknown): Promise<void> => {
    const isWrite =
      /^(POST|PATCH|PUT|DELETE) \/repos\//.test(route) || /^\s*mutation\b/.test(String(query))
    const isPost = route.startsWith('POST /repos/') && !route.endsWith('/reactions')
    await Promise.all([isWrite && turn(writes), isPost && turn(posts)])
  }
}
