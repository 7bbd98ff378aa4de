/** Notes, to within a few milliseconds, when each of Remit's comments reaches the stand-in. */
export function watchComments(github) {
  const comments = []
  const waiting = new Set<() => void>()
  let seen = 0
  const timer = setInterval(() => {
    for (const { method, path, body } of github.requests.slice(seen)) {
      const number = method === 'POST' && /\/issues\/(\d+)\/comments$/.exec(path)?.[1]
      if (number)
        comments.push({ number: Number(number), text: body.body, atMs: performance.now() })
    }
    if (seen < github.requests.length) for (const look of waiting) look()
    seen = github.requests.length
  }, 4)

  return {
    comments,
    /** Resolves to the time of the first comment there with these words. Rejects if none comes. */
    said: (thread: { number: number }, words: string, { seconds = 400 } = {}) =>
      new Promise<number>((resolve, reject) => {
        const { number } = thread
        const lost = new Error(`Remit never said "${words}" on #${number}.`)
        const deadline = setTimeout(() => reject(lost), seconds * 1000).unref()
        function look() {
          const found = comments.find((it) => it.number === number && it.text.includes(words))
          if (!found) return
          waiting.delete(look)
          clearTimeout(deadline)
          resolve(found.atMs)
        }
        waiting.add(look)
        look()
      }),
    [Symbol.dispose]: () => clearInterval(timer),
  }
}
